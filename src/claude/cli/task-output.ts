import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { projectDirFor } from '../transcript/files.ts';

/** A command's stdout is a file named after its task, which is the one sure way to tell two equal commands apart. */
export function taskIdOfOutput(path: string | undefined): string | undefined {
  return /\/tasks\/([\w-]+)\.output$/.exec(path ?? '')?.[1];
}

/** For versions whose hooks do not say where a task's output goes. */
export function findTaskOutput(taskId: string, session: { id: string; cwd: string }): string | undefined {
  return taskOutputDirs(session)
    .map((dir) => join(dir, `${taskId}.output`))
    .find((path) => existsSync(path));
}

/** Where the output of a session's commands may be. Old versions have one folder for the whole project. */
export function taskOutputDirs(session: { id: string; cwd: string }): string[] {
  const project = join(
    process.env.CLAUDE_CODE_TMPDIR || '/tmp',
    `claude-${process.getuid?.()}`,
    basename(projectDirFor(session.cwd)),
  );
  return [join(project, session.id, 'tasks'), join(project, 'tasks')];
}

/** Whether `script` could be what Claude Code made of `command`. Old versions requote it and drop its comments. */
export function mayRun(script: string, command: string): boolean {
  const words = command.replace(/(^|\s)#.*/g, '').match(/\w+/g) ?? [];
  return words.filter((word) => script.includes(word)).length >= words.length * 0.8;
}

/** Whether a process with this command line is a shell that Claude Code started for `command`. */
export function isCommandScript(commandLine: string, command: string): boolean {
  // The text of a command that looks for processes is kept out of its shell's arguments.
  if (/-c \\?eval .*_COMMAND_TEXT/.test(commandLine)) return /pgrep|pkill/.test(command);
  return commandLine.includes(' pwd -P >| ') && mayRun(commandLine, command);
}

/** What Claude Code adds to a task's output file, and which the command never printed. */
export const OUTPUT_MARK = /\n\[(killed|exited with code -?\d+)\]\n/;
