import wrapAnsi from 'wrap-ansi';
import type { Account } from '../../export/account.ts';
import { accountOf } from '../../export/account.ts';
import { overviewOf } from '../../export/overview.ts';
import { findSession, findWork } from '../../launch/find-session.ts';
import { SafeError } from '../../system/errors.ts';
import { cutInTheMiddle, withCutMarked } from '../../system/text/cut.ts';
import { formatAge } from '../../system/text/format.ts';
import { oneLine, printable, shorten } from '../../system/text/plain.ts';
import type { Shown } from '../../transcripts/around.ts';
import { around } from '../../transcripts/around.ts';
import { defineCommand } from '../command.ts';
import { textOption } from '../common-options.ts';
import type { Style } from '../output.ts';
import { sessionArgument } from '../session-argument.ts';

const LIST_LINES = 3;
const LABEL_WIDTH = 13;
const NEIGHBOUR_LIMIT = 1500;

export const command = defineCommand({
  usage: 'show [session]',
  examples: [
    ['$0 show', "What this project's latest session did, and where it stands"],
    ['$0 show 3f2a --at 9c1d04be', 'The messages around a match that "search" found'],
  ],
  options: (parser) =>
    parser
      .positional('session', sessionArgument)
      .option('at', textOption('A place in the conversation, as "search" prints it')),
  async run({ session, at }, context): Promise<Account | Shown[]> {
    const parts = await findWork(session, context);
    if (at === undefined) return (await accountOf(parts)).account;
    // A file's name can recur in each part, so the one that was named comes first.
    for (const folder of [(await findSession(session, context, { isExact: true })).folder, ...parts]) {
      const shown = await around(folder, at);
      if (shown) return shown;
    }
    throw new SafeError('UNKNOWN_PLACE', `Nothing in this session is at "${at}".`, {
      hint: '"claude-safe search WORDS" prints the command for each hit.',
    });
  },
  show: (result, style) =>
    Array.isArray(result)
      ? result.map((message) => describeMessage(message, style)).join('\n\n')
      : describeAccount(result, style),
});

function describeAccount(account: Account, style: Style): string {
  const width = Math.max(40, (process.stdout.columns || 160) - LABEL_WIDTH);
  const rows = overviewOf(account, { when: formatAge, most: LIST_LINES }).flatMap(
    ({ label, lines, more, isTrouble }) => {
      const fitted = lines.flatMap((line) =>
        lines.length === 1
          ? wrapAnsi(shorten(line, LIST_LINES * (width - 10)), width, { hard: true }).split('\n')
          : shorten(line, width),
      );
      const all = [
        ...(more > 0 ? [style.dim(`(${more} more)`)] : []),
        ...fitted.map((line) => (isTrouble ? style.red(line) : line)),
      ];
      return all.map((line, index) => `${style.bold((index === 0 ? label : '').padEnd(LABEL_WIDTH))}${line}`);
    },
  );
  const heading = `${style.bold(shorten(oneLine(account.title), width) || '(untitled)')}  ${style.dim(account.sessionId.slice(0, 8))}`;
  const next = account.next.map((line) => `  ${printable(line)}`);
  return [heading, '', ...rows, ...(next.length > 0 ? ['', 'To go on:', ...next] : [])].join('\n');
}

function describeMessage({ source, at, text, ref, isHit }: Shown, style: Style): string {
  const heading = `${isHit ? '▶ ' : ''}${oneLine(source)}${at ? `, ${formatAge(at)}` : ''}`;
  const body = isHit ? text : withCutMarked(cutInTheMiddle({ text }, NEIGHBOUR_LIMIT), `--at ${ref} has them`);
  return `${(isHit ? style.bold : style.dim)(heading)}\n${printable(body)}`;
}
