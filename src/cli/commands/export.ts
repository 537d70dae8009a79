import { lstat, stat, writeFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { setFlagsFromString } from 'node:v8';
import { exportOf } from '../../export/export.ts';
import { describeRedaction } from '../../export/text.ts';
import { findWork } from '../../launch/find-session.ts';
import { ifExists, SafeError, usageError } from '../../system/errors.ts';
import { makePrivateDir, writeDurably } from '../../system/fs/durable.ts';
import { abbreviateHome, expandHome } from '../../system/fs/paths.ts';
import { formatBytes } from '../../system/text/format.ts';
import { oneLine } from '../../system/text/plain.ts';
import { warn } from '../../system/text/stdio.ts';
import { defineCommand } from '../command.ts';
import { textOption } from '../common-options.ts';
import { sessionArgument } from '../session-argument.ts';

export const command = defineCommand({
  usage: 'export [session]',
  examples: [
    ['$0 export | less', "This project's latest session, as Markdown"],
    ['$0 export 3f2a --format html --out run.html', 'As one web page that works offline'],
    ['$0 export --redact --out run.md', 'To share with others'],
  ],
  options: (parser) =>
    parser
      .positional('session', sessionArgument)
      .option('format', { choices: ['md', 'html'] as const, describe: 'Default: html if --out ends in .html, else md' })
      .option('out', textOption('The file to write; - is stdout. Default for html: session-ID.html'))
      .option('full', { type: 'boolean', describe: 'Shorten nothing, however large the file gets' })
      .option('redact', {
        type: 'boolean',
        describe: 'Replace secrets with placeholders, leave out images, and shorten the home folder',
      }),
  async run({ session, format: given, out, full, redact }, context) {
    // An export ends too soon to gain from V8's inlining, which would add a tenth to its CPU time.
    setFlagsFromString('--no-turbo-inlining');
    const format = given ?? (/\.html?$/i.test(out ?? '') ? 'html' : 'md');
    const parts = await findWork(session, context);
    const { sessionId, text, secrets } = await exportOf(parts, { format, full, redact });
    const wantsFile = out === undefined ? context.json || format === 'html' : out !== '-';
    const path = wantsFile ? resolve(expandHome(out ?? `session-${sessionId.slice(0, 8)}.${format}`)) : null;
    if (!path && context.json) throw usageError('--json and --out - both need stdout.', 'Give --out a file.');
    if (path) await writeExport(path, text);
    else await pipeline(text, process.stdout, { end: false });
    const redacted = secrets?.() ?? null;
    if (!path && redacted !== null) warn(describeRedaction(redacted));
    return { sessionId, format, path, bytes: path && (await stat(path)).size, redacted };
  },
  show({ path, bytes, redacted }) {
    const caution =
      redacted === null ? 'It may hold secrets; --redact replaces those that it finds.' : describeRedaction(redacted);
    return path ? `Wrote ${oneLine(abbreviateHome(path))} (${formatBytes(Number(bytes))}). ${caution}` : '';
  },
});

async function writeExport(path: string, text: AsyncIterable<string>): Promise<void> {
  // It is renamed into place, which would replace a device or a link.
  if ((await ifExists(lstat(path)))?.isFile() === false)
    throw new SafeError('NOT_A_FILE', `${path} is not a plain file.`, {
      hint: 'Give --out the name of a file, or - for stdout.',
    });
  await makePrivateDir(dirname(path));
  await writeDurably(path, (file) => writeFile(file, text));
}
