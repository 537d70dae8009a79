import { skillsEntry } from '../../claude/cli/skills-dir.ts';
import { disable } from '../../enable/disable.ts';
import { readLink } from '../../enable/link.ts';
import { count } from '../../system/text/format.ts';
import { defineCommand } from '../command.ts';

export const command = defineCommand({
  usage: 'disable',
  examples: [['$0 disable', 'Protect only what claude-safe starts']],
  async run() {
    const wasEnabled = readLink().kind === 'on';
    return { enabled: false, wasEnabled, link: skillsEntry(), openSessions: await disable() };
  },
  show: ({ wasEnabled, openSessions }) => [
    wasEnabled
      ? 'Disabled. From now on, only what you start with claude-safe is protected. Your backups stay.'
      : 'It was not enabled.',
    openSessions > 0 &&
      `Nothing changes for the ${count(openSessions, 'session')} open now. Our plugin is removed from Claude Code once the last has ended.`,
  ],
});
