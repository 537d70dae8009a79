import type { Command } from '../command.ts';

export type Listing = { summary: string; load(): Promise<{ command: Command }> };

const listing = (summary: string, load: Listing['load']): Listing => ({ summary, load });

/**
 * The commands by job, as the help and the shells' completion show them. Each loads only when it is asked for. No name
 * may be one of Claude Code's, since people alias it to us.
 */
export const JOBS: Record<string, Record<string, Listing>> = {
  'See what happened': {
    sessions: listing('List the sessions, and how each one stands', () => import('./sessions.ts')),
    show: listing('Show what a session did, and where it stands', () => import('./show.ts')),
    search: listing('Find text in everything saved', () => import('./search.ts')),
    export: listing('Write the whole conversation as Markdown or HTML', () => import('./export.ts')),
    reports: listing("List subagents' reports, or write them to a folder", () => import('./reports.ts')),
    handoff: listing('Print the brief that the agent gets after a compaction', () => import('./handoff.ts')),
  },
  'Control running work': {
    tasks: listing('List, read, wait for, stop and run background commands', () => import('./tasks/index.ts')),
    checkpoint: listing('Save a note of the work in hand and its next step', () => import('./checkpoint.ts')),
    compact: listing('Ask a running session to compact or clear', () => import('./compact.ts')),
    quit: listing('End a running session cleanly', () => import('./quit.ts')),
    reopen: listing('Restart the --keep-going runs that a reboot cut off', () => import('./reopen.ts')),
  },
  'Get something back': {
    restore: listing('Put back a lost or damaged transcript, or a snapshot', () => import('./restore.ts')),
    snapshots: listing("List the snapshots of a session's transcript", () => import('./snapshots.ts')),
    files: listing('List, compare and restore saved uncommitted files', () => import('./files/index.ts')),
  },
  'Look after the backups': {
    status: listing('Show what is saved of a session, and how recently', () => import('./status.ts')),
    backup: listing('Back up now, also sessions that ran without claude-safe', () => import('./backup.ts')),
    verify: listing('Check backups against their hashes', () => import('./verify.ts')),
    replica: listing('Keep an encrypted copy in object storage, and fetch from it', () => import('./replica/index.ts')),
    prune: listing('Remove old recordings, logs and backups to free space', () => import('./prune.ts')),
  },
  'Set up': {
    check: listing('Test the set-up, and say how to fix what fails', () => import('./check.ts')),
    alias: listing('Print the line that makes "claude" run claude-safe', () => import('./alias.ts')),
    completion: listing('Print the script for Tab completion in your shell', () => import('./completion.ts')),
    enable: listing('Protect Claude Code wherever it is started', () => import('./enable.ts')),
    disable: listing('Undo "enable"', () => import('./disable.ts')),
    wrapper: listing('Print a path for an editor to run in place of claude', () => import('./wrapper.ts')),
    'try-hook': listing('Call your run-needs-you hook now, to test it', () => import('./try-hook.ts')),
  },
};

export const LISTED_COMMANDS: Record<string, Listing> = Object.assign({}, ...Object.values(JOBS));

/** With the earlier names, which keep working. */
export const COMMANDS: Record<string, Listing> = {
  ...LISTED_COMMANDS,
  'recover-tasks': LISTED_COMMANDS.reports as Listing,
};
