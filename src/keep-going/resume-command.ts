import { existsSync } from 'node:fs';
import { describeInvocation } from '../claude/cli/arguments.ts';
import { resumeArguments, setsPermissionMode } from '../claude/cli/resume-arguments.ts';
import type { Launch } from '../store/launches.ts';
import { readLaunch } from '../store/launches.ts';
import { shellQuote } from '../system/text/plain.ts';

/** `cwd` is for a session whose launch we do not know. `shownId` can be a short form of its id. */
type Options = { cwd?: string | null; shownId?: string };

/** What the user can type to open a session again with the flags that it last ran with. */
export async function resumeCommandOf(sessionId: string, { cwd, shownId = sessionId }: Options = {}): Promise<string> {
  const launch = await readLaunch(sessionId);
  if (!launch) return formatResumeCommand(shownId, { cwd: cwd ?? '', ownArguments: [], args: [] });
  // The mode is named only to correct a flag that would bring back one that the user has since left.
  const permissionMode = setsPermissionMode(launch.args) ? launch.permissionMode : undefined;
  return formatResumeCommand(shownId, { ...launch, permissionMode });
}

export function formatResumeCommand(
  sessionId: string,
  launch: Pick<Launch, 'cwd' | 'ownArguments' | 'args' | 'model' | 'permissionMode'>,
): string {
  const { cwd, ownArguments, args, model, permissionMode } = launch;
  const { print, streamsInput } = describeInvocation(args);
  const prompt = print && !streamsInput ? 'Carry on.' : undefined;
  const words = [
    'claude-safe',
    ...ownArguments,
    ...resumeArguments(args, { sessionId, model, permissionMode, prompt }),
  ];
  const goThere = cwd !== process.cwd() && existsSync(cwd) ? `cd ${shellQuote(cwd)} && ` : '';
  return goThere + words.map(shellQuote).join(' ');
}
