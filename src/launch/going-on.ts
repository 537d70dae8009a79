// Builds the command line with which a run goes on in a new process, after a crash or a reboot.

import { join } from 'node:path';
import type { Limits } from '../claude/cli/resume-arguments.ts';
import { limitsIn, resumeArguments } from '../claude/cli/resume-arguments.ts';
import { OWN_PROMPT_MARK } from '../claude/transcript/user-words.ts';
import type { Launch } from '../store/launches.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { writeStanding } from '../store/standing.ts';
import { makePrivateDir, writeDurably } from '../system/fs/durable.ts';

/** Linux allows 128 kB for one argument. */
const LONGEST_PROMPT_BYTES = 100_000;

/** Why a -p run must not start again, if its limits forbid that. */
export function whyLimitsForbid({ args, spent }: Launch): string | undefined {
  const { turns, usd } = limitsIn(args, process.env);
  if (!spent) return undefined;
  if (turns !== undefined && spent.turns >= turns) return `it has used all its ${turns} turns (--max-turns)`;
  if (usd === undefined) return undefined;
  if (spent.usd === null) return 'Claude Code did not say how much of --max-budget-usd it had spent';
  return spent.usd >= usd ? `it has spent its budget of $${usd} (--max-budget-usd)` : undefined;
}

/** `startsTurn` is false for a session that was idle, and is only opened again. */
export async function argumentsToGoOn(
  launch: Launch,
  { folder, cause, startsTurn }: { folder: SessionFolder; cause: string; startsTurn: boolean },
): Promise<string[]> {
  const { args, model, permissionMode, unwrittenRequest, queued } = launch;
  const carryOn = `${OWN_PROMPT_MARK} Claude Code ${cause}, and was started again. Carry on with the task`;
  // The user's words come first, and count as theirs. They may well say not to go on.
  const afterQueued = `${carryOn} only as far as the message above allows. The user typed it while you were working.`;
  const parts = unwrittenRequest
    ? [unwrittenRequest, ...queued]
    : [...queued, queued.length > 0 ? afterQueued : `${carryOn}.`];
  return resumeArguments(args, {
    sessionId: unwrittenRequest ? undefined : folder.sessionId,
    model,
    permissionMode,
    limits: limitsLeft(launch),
    prompt: startsTurn || unwrittenRequest ? await fitIntoArgument(parts.join('\n\n'), folder) : undefined,
  });
}

/** A request that was never written down goes on under a new id, and must not be started a second time from the old. */
export function markReplaced(folder: SessionFolder): Promise<void> {
  const reason = 'Its request was started again in a new session.';
  return writeStanding(folder, { phase: 'stopped', reason, since: new Date().toISOString(), isFinal: true });
}

function limitsLeft({ args, spent }: Launch): Limits {
  const { turns, usd } = limitsIn(args, process.env);
  return {
    turns: spent?.turns && turns ? turns - spent.turns : undefined,
    usd: spent?.usd && usd ? Number((usd - spent.usd).toPrecision(6)) : undefined,
  };
}

async function fitIntoArgument(prompt: string, folder: SessionFolder): Promise<string> {
  if (Buffer.byteLength(prompt) <= LONGEST_PROMPT_BYTES && !prompt.includes('\0')) return prompt;
  const path = join(folder.transcript, 'undelivered.txt');
  await makePrivateDir(folder.transcript);
  await writeDurably(path, prompt);
  return `${OWN_PROMPT_MARK} Claude Code was started again. Before anything else, read the user's latest message in ${path}`;
}
