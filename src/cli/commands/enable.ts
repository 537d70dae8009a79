import { enable } from '../../launch/enable.ts';
import { abbreviateHome } from '../../system/fs/paths.ts';
import { printable } from '../../system/text/plain.ts';
import { defineCommand } from '../command.ts';

const LAUNCHER_ONLY = [
  'the recording of the terminal',
  'a lost transcript restored on resume',
  'background commands that outlive a session in an editor or the Agent SDK (see "claude-safe wrapper --help")',
  '--keep-going: restarts after a crash, and a run that outlives its terminal',
];

export const command = defineCommand({
  usage: 'enable',
  examples: [['$0 enable', 'Protect plain "claude", scripts, editors and the Agent SDK']],
  run: async (_args, { flags }) => ({ ...(await enable(flags)), launcherOnly: LAUNCHER_ONLY }),
  show: ({ link, wasEnabled, warnings, launcherOnly }, style) =>
    [
      `${wasEnabled ? 'Enabled already, and up to date' : 'Enabled'}. Every Claude Code that you start from now on is protected: in a terminal, a script, an editor or the Agent SDK.`,
      `It loads our plugin through the link ${printable(abbreviateHome(link))}. "claude-safe disable" removes that.`,
      '',
      'Only starting it with claude-safe gives you:',
      ...launcherOnly.map((each) => `  - ${each}`),
      ...warnings.map((warning) => `\n${style.yellow(printable(warning))}`),
    ].join('\n'),
});
