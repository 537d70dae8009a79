import { readFile } from 'node:fs/promises';
import type { Run, Session } from '../feature/run.ts';
import { logSize, readLogText } from '../registry/log.ts';
import { taskLogDir } from '../registry/registry.ts';
import { listSavedReports } from '../reports/saved.ts';
import { explain, ifExists } from '../system/errors.ts';
import { oneLine, shorten } from '../system/text/plain.ts';
import { readCheckpoint } from './checkpoint.ts';
import { noteworthyTasks } from './observe.ts';
import { findUserHook, runUserHook, type UserHookName } from './user-hooks.ts';

const COMMAND_OUTPUT_BYTES = 16_000;

type ActiveTask = { id: string; description: string; status: string; output?: string };

/** Runs one of the user's hooks, if they have it, and resolves to the text that it returned. Never throws. */
export async function callUserHook(
  { settings, messages, log }: Run,
  name: UserHookName,
  session: Session,
  facts: { trigger: string; summary?: string },
  before: Session = session,
): Promise<string | undefined> {
  const path = findUserHook(name);
  if (!path) return undefined;
  try {
    const checkpoint =
      facts.summary === undefined
        ? undefined
        : ((await readCheckpoint(before.folder, await before.transcript.digest())) ?? null);
    const payload = {
      activeTasks: await activeTasks(session),
      backupDir: session.folder.path,
      sessionId: session.id,
      ...facts,
      checkpoint,
    };
    const { text, printed } = await runUserHook(path, payload, {
      cwd: session.cwd,
      seconds: settings.hookTimeoutSeconds,
    });
    if (printed.trim()) {
      log.info({ hook: path, printed }, "a user's hook printed");
      messages.tell(`Your ${name} hook printed: ${shorten(oneLine(printed), 200)}`);
    }
    return text;
  } catch (error) {
    messages.tell(explain(error));
    return undefined;
  }
}

async function activeTasks({ folder, cwd, id: sessionId }: Session): Promise<ActiveTask[]> {
  const tasks: ActiveTask[] = [];
  for (const { taskId: id, description, status, path } of await listSavedReports(folder)) {
    tasks.push({ id, description, status, output: await ifExists(readFile(path, 'utf8')) });
  }
  for (const { id, key, description, command, status } of noteworthyTasks(cwd, sessionId)) {
    const dir = taskLogDir(key);
    const { text } = readLogText(dir, Math.max(0, logSize(dir) - COMMAND_OUTPUT_BYTES), COMMAND_OUTPUT_BYTES);
    tasks.push({ id, description: description || command, status, output: text });
  }
  return tasks;
}
