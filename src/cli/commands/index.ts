import type { Command } from '../command.ts';

type Listing = { summary: string; load(): Promise<{ command: Command }> };

/** Each command loads only when it is asked for. No name may be one of Claude Code's, since people alias it to us. */
export const COMMANDS: Record<string, Listing> = {
  status: { summary: 'Show what is protected in a session, and how fresh it is', load: () => import('./status.ts') },
  show: { summary: 'Show what a session did, and where it stands', load: () => import('./show.ts') },
  export: { summary: 'Write the whole conversation as Markdown or HTML', load: () => import('./export.ts') },
  sessions: { summary: 'List the sessions that have a backup', load: () => import('./sessions.ts') },
  snapshots: { summary: "List a session's snapshots", load: () => import('./snapshots.ts') },
  backup: { summary: 'Back up now, also sessions that ran without claude-safe', load: () => import('./backup.ts') },
  restore: { summary: 'Put back the fullest good history, or one snapshot', load: () => import('./restore.ts') },
  files: { summary: 'List, compare and restore saved uncommitted files', load: () => import('./files/index.ts') },
  verify: { summary: 'Check backups against their hashes', load: () => import('./verify.ts') },
  search: { summary: 'Find text in everything saved', load: () => import('./search.ts') },
  replica: {
    summary: 'Keep an encrypted copy in object storage, and fetch from it',
    load: () => import('./replica/index.ts'),
  },
  prune: { summary: 'Free space', load: () => import('./prune.ts') },
  'recover-tasks': {
    summary: "List subagents' reports, or write them to a folder",
    load: () => import('./recover-tasks.ts'),
  },
  tasks: { summary: 'List, read, wait for, stop and run background commands', load: () => import('./tasks/index.ts') },
  checkpoint: { summary: 'Save the working state', load: () => import('./checkpoint.ts') },
  handoff: { summary: "Print a session's brief", load: () => import('./handoff.ts') },
  compact: { summary: 'Ask a live session to compact or clear', load: () => import('./compact.ts') },
  quit: { summary: 'End a live session cleanly', load: () => import('./quit.ts') },
  reopen: { summary: 'Start the --keep-going runs again that a reboot cut off', load: () => import('./reopen.ts') },
  'try-hook': { summary: 'Call your run-needs-you hook now, to test it', load: () => import('./try-hook.ts') },
  check: { summary: 'Diagnose the set-up', load: () => import('./check.ts') },
  enable: { summary: 'Protect Claude Code wherever it is started', load: () => import('./enable.ts') },
  disable: { summary: 'Undo enable', load: () => import('./disable.ts') },
  wrapper: { summary: 'Print a path for an editor to run in place of claude', load: () => import('./wrapper.ts') },
  alias: { summary: 'Print the alias line for your shell', load: () => import('./alias.ts') },
};
