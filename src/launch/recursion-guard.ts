import { insideClaudeMark } from '../claude/cli/environment.ts';
import { findClaude } from '../claude/cli/program.ts';
import { ancestorsOf, nativeSource } from '../system/process/table.ts';

// A script named `claude` that runs us cannot be told from Claude Code beforehand. So each launcher notes in the
// environment what it ran, and one that finds such a note takes the next `claude` on PATH and adds nothing.
// A claude-safe that the agent starts is a run of its own: our shell prefix drops the note, and where that prefix is
// bypassed, the marks of the Claude Code in between show that the note is stale. So is one whose launcher is not above
// us, as in a pane of a tmux server that inherited it.
const TRIED_VARIABLE = 'CLAUDE_SAFE_RUN_TRIED';

export function triedPrograms(): string[] {
  const [mark, launcher = '', ...tried] = process.env[TRIED_VARIABLE]?.split('\n') ?? [];
  if (mark !== insideClaudeMark(process.env)) return [];
  const [pid, space] = launcher.split(' ');
  const table = nativeSource.listSync();
  // From inside a container or a sandbox we cannot see it, and a loop would be the worse mistake.
  const isHidden = table.length === 0 || (space !== undefined && space !== nativeSource.pidSpace());
  return isHidden || ancestorsOf(process.pid, table).includes(Number(pid)) ? tried : [];
}

export function nextProgram(configured: string | undefined): string {
  return findClaude(configured, triedPrograms());
}

export function notingProgram(program: string, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return {
    ...env,
    [TRIED_VARIABLE]: [
      insideClaudeMark(env),
      `${process.pid} ${nativeSource.pidSpace()}`,
      ...triedPrograms(),
      program,
    ].join('\n'),
  };
}
