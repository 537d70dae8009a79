import { findTask, inProject } from '../registry/lookup.ts';
import { listTasks, type Task } from '../registry/registry.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { sessionsAround } from '../store/sessions.ts';
import { workUpTo } from '../store/work.ts';
import type { ToolContext } from './tool.ts';

/** The sessions that a tool may read: this one with those that it continues, the latest first, and the project's others. */
export async function sessionsInReach({
  folder,
  cwd,
  isConfined,
}: ToolContext): Promise<{ own: SessionFolder[]; others: SessionFolder[] }> {
  // A host may clear a session in order to hand the agent someone else's task.
  const own = (await workUpTo(folder, isConfined ? 'work' : 'all')).parts.toReversed();
  const around = isConfined ? [] : await sessionsAround(folder.backupDir, cwd);
  const isOwn = ({ sessionId }: SessionFolder): boolean => own.some((each) => each.sessionId === sessionId);
  return { own, others: around.map((session) => session.folder).filter((each) => !isOwn(each)) };
}

export async function tasksInReach(context: ToolContext): Promise<Task[]> {
  const isHere = inProject(context.cwd);
  if (!context.isConfined)
    return listTasks().filter((task) => task.sessionId === context.folder.sessionId || isHere(task));
  const { own } = await sessionsInReach(context);
  return listTasks().filter((task) => own.some(({ sessionId }) => sessionId === task.sessionId));
}

/** For an agent that is not confined, an id works from any project. */
export async function findTaskInReach(id: string, context: ToolContext): Promise<Task | undefined> {
  return context.isConfined
    ? (await tasksInReach(context)).findLast((task) => task.id === id)
    : findTask(id, context.cwd);
}
