import { insideClaudeMark } from '../claude/cli/environment.ts';
import { findClaude } from '../claude/cli/program.ts';

// A script named `claude` that runs us cannot be told from Claude Code beforehand. So each launcher notes in the
// environment what it ran, and one that finds such a note takes the next `claude` on PATH and adds nothing.
// A claude-safe that the agent starts is a run of its own: our shell prefix drops the note, and where that prefix is
// bypassed, the marks of the Claude Code in between show that the note is stale.
const TRIED_VARIABLE = 'CLAUDE_SAFE_RUN_TRIED';

export function triedPrograms(): string[] {
  const [mark, ...tried] = process.env[TRIED_VARIABLE]?.split('\n') ?? [];
  return mark === insideClaudeMark(process.env) ? tried : [];
}

export function nextProgram(configured: string | undefined): string {
  return findClaude(configured, triedPrograms());
}

export function notingProgram(program: string, env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return { ...env, [TRIED_VARIABLE]: [insideClaudeMark(env), ...triedPrograms(), program].join('\n') };
}
