// An account in words, for the screen and for the top of an export.

import type { EndReason } from '../store/journal.ts';
import { abbreviateHome } from '../system/fs/paths.ts';
import { count, formatNumber } from '../system/text/format.ts';
import { oneLine } from '../system/text/plain.ts';
import { pathWithin } from '../system/text/short-path.ts';
import { listSome, quoteCommand } from '../worktree/wording.ts';
import type { Account } from './account.ts';
import { fileAnchor, subagentAnchor } from './anchors.ts';

/** `more` counts the lines that were left out. In a page, each line links to its place in `anchors`. */
export type Row = { label: string; lines: string[]; more: number; anchors?: string[]; isTrouble?: boolean };

/** `when` words a time, and `most` is how many lines a list may have. */
export type Wording = { when(at: string): string; most: number };

const ENDINGS: Record<EndReason, string> = {
  exit: 'ended',
  'hang-up': 'ended when its terminal closed',
  crash: 'crashed or was killed',
  cleared: 'was cleared',
  moved: 'moved to the background',
  unknown: 'was last active',
};

export function overviewOf(account: Account, { when, most }: Wording): Row[] {
  const { requests, compactions, events, retries, subagents, commands, commits, tokens, cwd, parts, lastError } =
    account;
  const { cutOff, neverRan, branch } = account;
  const row = (label: string, lines: (string | null | false | undefined)[], isTrouble = false): Row => {
    const all = lines.filter((line) => typeof line === 'string').map(oneLine);
    return { label, lines: all.slice(-most), more: Math.max(0, all.length - most), isTrouble };
  };
  const linkedRow = (label: string, links: [line: string, anchor: string][]): Row => ({
    ...row(
      label,
      links.map(([line]) => line),
    ),
    anchors: links.slice(-most).map(([, anchor]) => anchor),
  });
  // What went wrong stays in view.
  const troubleLast = <T extends { status: string; passedLater?: boolean }>(items: T[]): T[] => {
    const rank = ({ status, passedLater }: T): number => Number(status !== 'completed' && !passedLater);
    return items.toSorted((a, b) => rank(a) - rank(b));
  };
  const times = (kind: string): number => events.filter((event) => event.kind === kind).length;
  const bumps = (
    [
      [compactions.length, 'compaction'],
      [times('rescue'), 'rescued compaction'],
      [times('restart'), 'restart'],
      [retries + times('wait'), 'retry', 'retries'],
    ] as const
  ).flatMap(([amount, noun, plural]) => (amount > 0 ? count(amount, noun, plural) : []));
  const [first, ...later] = requests.map(({ text }) => text);
  const lastEvent = events.at(-1);
  return [
    row('Outcome', [describeOutcome(account)], ['stuck', 'failed', 'cut-off'].includes(account.outcome)),
    row('State', [describeState(account, when)], account.state === 'stalled' || account.endReason === 'crash'),
    row('Error', [lastError], true),
    row('Cut off', cutOff),
    row('Never ran', neverRan),
    row(
      account.state === 'ended' ? 'No result' : 'Doing',
      account.doing.filter((call) => !cutOff.includes(call) && !neverRan.includes(call)),
    ),
    row('Last reply', [account.lastReply]),
    row('Next action', [account.nextActionStale ? `(stale) ${account.nextAction}` : account.nextAction]),
    row('Folder', [
      cwd &&
        `${abbreviateHome(cwd)}${branch ? `, branch ${branch}` : ''}${account.startedAt ? `, started ${when(account.startedAt)}` : ''}`,
    ]),
    row('Parts', [parts.length > 1 && parts.map((id) => id.slice(0, 8)).join(' → ')]),
    row('Request', [first]),
    row('Then', later),
    row('On the way', [
      bumps.length > 0 && bumps.join(', '),
      lastEvent && `${when(lastEvent.at)}: ${lastEvent.detail ?? lastEvent.kind}`,
    ]),
    linkedRow(
      'Subagents',
      troubleLast(subagents).map(({ id, status, description }) => [
        `[${status}] ${description} (${id})`,
        subagentAnchor(id),
      ]),
    ),
    linkedRow(
      'Commands',
      troubleLast(commands).map(({ id, status, exitCode, command, passedLater, ref }) => [
        `[${status}${status === 'failed' && exitCode !== null ? `, exit code ${exitCode}` : ''}${passedLater ? '; passed later' : ''}] ${id ? `${id}: ` : ''}${command}`,
        ref,
      ]),
    ),
    linkedRow(
      'Edited',
      account.filesEdited.map((path) => [abbreviateHome(pathWithin(path, cwd)), fileAnchor(path)]),
    ),
    row(
      'Lost changes',
      account.lostChanges.map(({ command, paths, restore, isBack }) => {
        const what = `${listSome(paths)}, lost to ${quoteCommand(command)}`;
        return isBack ? `back again: ${what}` : `${restore} brings back ${what}`;
      }),
      account.lostChanges.some(({ isBack }) => !isBack),
    ),
    row(
      'Commits',
      commits.map(({ hash, subject }) => `${hash} ${subject}`),
    ),
    row('Tokens', [
      `${formatNumber(tokens.input)} in, ${formatNumber(tokens.output)} out, ${formatNumber(tokens.cacheRead)} read from cache, ${formatNumber(tokens.cacheWrite)} written to it`,
    ]),
  ].filter(({ lines }) => lines.length > 0);
}

/** A reason that is the error or the end of the last reply has a row of its own. */
function describeOutcome({ outcome, reason, openTodos, lastError, lastReply }: Account): string {
  const words = reason.replace(/^…|…$/g, '');
  const isShownBelow = [lastError, lastReply].some((text) => text && oneLine(text).includes(words));
  return `${outcome}${openTodos > 0 ? `, ${count(openTodos, 'open to-do')}` : ''}${isShownBelow ? '' : `. ${reason}`}`;
}

function describeState(
  { state, endReason, endedAt, lastActiveAt, lastError, background, unseen }: Account,
  when: Wording['when'],
): string {
  if (endReason)
    return `${ENDINGS[endReason]}${endedAt ? ` ${when(endedAt)}` : ''}${lastError ? '; its last turn had failed' : ''}`;
  const meaning = {
    working: '',
    idle: ', waiting for a prompt',
    'needs-you': ', at a dialog',
    stalled: ': its last turn failed',
    ended: '',
  }[state];
  return `${state}${meaning}${background ? ', in the background' : ''}${unseen ? ', with no terminal' : ''}${lastActiveAt ? `; last active ${when(lastActiveAt)}` : ''}`;
}
