// Decides whether a launch means a run that is already going, which must then be joined and not started twice.

import { isDeepStrictEqual } from 'node:util';
import { resumeTarget } from '../claude/cli/arguments.ts';
import { readNote } from '../claude/cli/open-sessions.ts';
import { resumeArguments, splitIntoFlags, withAbsolutePaths } from '../claude/cli/resume-arguments.ts';
import { inProjectAround } from '../claude/project.ts';
import { findTranscript } from '../claude/transcript/files.ts';
import { isSessionName } from '../claude/transcript/names.ts';
import type { Launch } from '../store/launches.ts';
import { readLaunch } from '../store/launches.ts';
import type { RunRecord } from '../store/runs.ts';
import { liveRuns } from '../store/runs.ts';
import { SafeError } from '../system/errors.ts';
import { isAlive } from '../system/process/identity.ts';
import { compareText, oneLine, shellQuote, shorten } from '../system/text/plain.ts';
import { recentSessions, toContinue } from '../transcripts/recent-sessions.ts';
import type { LaunchRequest } from './prepare.ts';

type Wish = Pick<LaunchRequest, 'args' | 'ownArguments' | 'invocation' | 'settings'>;

const NAME_THE_SESSION = ['-c', '--continue', '-r', '--resume'];

/** Throws `LIVE_SESSION` if there is such a run, but this launch cannot join it or asks for more than a join can do. */
export async function runToJoin(wish: Wish, isInTerminal: boolean): Promise<RunRecord | undefined> {
  const run = await findRun(wish, isInTerminal);
  if (!run) return undefined;
  const id = run.sessionId?.slice(0, 8);
  const quit = `claude-safe quit ${id ?? ''}`.trim();
  if (!isInTerminal)
    throw new SafeError('LIVE_SESSION', `Session ${run.sessionId} is still running.`, {
      hint: `Join it from a terminal, or end it first: ${quit}`,
    });
  const dropped = whatAJoinWouldDrop(wish, run.sessionId ? await readLaunch(run.sessionId) : undefined);
  if (dropped.length === 0) return run;
  throw new SafeError(
    'LIVE_SESSION',
    `That session is still running, and joining it cannot apply ${dropped.join(' or ')}.`,
    {
      hint: `Join it as it is with "claude-safe ${id ? `--resume ${id}` : '--continue'}", or end it first with "${quit}".`,
    },
  );
}

async function findRun({ args, invocation, settings }: Wish, isInTerminal: boolean): Promise<RunRecord | undefined> {
  const { opens, print } = invocation;
  const cwd = process.cwd();
  const runs = (await liveRuns())
    .filter(({ isJoinable, supervisor }) => isJoinable && isAlive(supervisor))
    .sort((a, b) => compareText(b.startedAt, a.startedAt));
  if (runs.length === 0 || opens.kind === 'new') return undefined;
  if (opens.kind === 'chosen') return findByName(runs, resumeTarget(args)?.value ?? '', cwd);
  const latest = async (): Promise<string | undefined> =>
    (await toContinue(await recentSessions(settings.backupDir, cwd), { print }))?.sessionId;
  const id = opens.kind === 'resume' ? opens.id : await latest();
  const named = id ? runs.find(({ sessionId }) => sessionId?.toLowerCase() === id.toLowerCase()) : undefined;
  if (named || opens.kind === 'resume' || !isInTerminal) return named;
  // Whoever comes back means the work that they left here, even if it has moved into a worktree or said nothing yet.
  const { statusOf } = await import('../protocol/client.ts');
  for (const run of runs) if (run.cwd === cwd && (!id || (await statusOf(run))?.isUnseen)) return run;
  return undefined;
}

/** Claude Code looks for a name only within the project. */
async function findByName(runs: RunRecord[], name: string, cwd: string): Promise<RunRecord | undefined> {
  const isHere = inProjectAround(cwd);
  const matches: RunRecord[] = [];
  for (const run of name ? runs : []) {
    const path = run.sessionId && (await findTranscript(run.sessionId))?.path;
    // A session that has said nothing has no transcript yet, and Claude Code's note alone has its name.
    const isInNote = run.claude && readNote(run.claude.pid)?.name?.toLowerCase() === name.toLowerCase();
    if (isHere(run.cwd) && (isInNote || (path && (await isSessionName(name, [path]))))) matches.push(run);
  }
  if (matches.length <= 1) return matches[0];
  throw new SafeError('LIVE_SESSION', `${matches.length} running sessions are named "${oneLine(name)}".`, {
    hint: `Give --resume one of their ids: ${matches.map(({ sessionId }) => sessionId?.slice(0, 8)).join(', ')}`,
  });
}

/** A flag that the run already has is no loss. It may come from an alias, or from a command that we printed. */
function whatAJoinWouldDrop({ args, ownArguments }: Wish, launch: Launch | undefined): string[] {
  const { flags, prompts } = splitIntoFlags(args);
  const asStarted = launch?.args ?? [];
  const asItIs = resumeArguments(asStarted, { ...launch, sessionId: undefined });
  const present = splitIntoFlags([...asStarted, ...asItIs]).flags;
  const isPresent = (words: string[]): boolean =>
    splitIntoFlags([...words, ...withAbsolutePaths(words, process.cwd())]).flags.some(({ name, values }) =>
      present.some((flag) => flag.name === name && isDeepStrictEqual(flag.values, values)),
    );
  return [
    ...(prompts.length > 0 ? [`the prompt "${shorten(oneLine(prompts.join(' ')), 60)}"`] : []),
    ...flags
      .filter(({ name, words }) => !NAME_THE_SESSION.includes(name) && !isPresent(words))
      .map(({ words }) => oneLine(words.map(shellQuote).join(' '))),
    ...ownArguments.filter((flag) => flag !== '--keep-going' && !launch?.ownArguments.includes(flag)),
  ];
}
