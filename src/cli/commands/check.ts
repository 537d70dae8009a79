import { diagnose } from '../../launch/diagnose.ts';
import { printable } from '../../system/text/plain.ts';
import { defineCommand } from '../command.ts';
import { wrapBeside } from '../wrap.ts';

/** The width of the state and the name together. */
const INDENT = 23;

export const command = defineCommand({
  usage: 'check',
  examples: [['$0 check', 'See what works here, and how to fix what does not']],
  run: (_args, { flags }) => diagnose(flags),
  show(findings, style) {
    const marks = { ok: style.green('ok     '), warning: style.yellow('warning'), problem: style.red('problem') };
    return findings
      .map(({ name, state, detail, cure }) => {
        const text = wrapBeside(INDENT, printable(cure ? `${detail}\n${cure}` : detail), process.stdout.columns);
        return `${marks[state]}  ${name.padEnd(14)}${text}`;
      })
      .join('\n');
  },
  exitCode: (findings) => (findings.some(({ state }) => state === 'problem') ? 1 : 0),
});
