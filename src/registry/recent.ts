import { cacheFile } from '../system/fs/cache.ts';
import { compareText } from '../system/text/plain.ts';
import type { Task } from './registry.ts';
import { listTaskKeys, listTasks, readTasks } from './registry.ts';

/** Below this many records, reading them all is as quick as any cache. */
export const MANY_TASKS = 200;
/** No brief has room for more of them. */
const MOST_ENDED = 200;

/** The keys of ended tasks, oldest first, by their session, and by their project if no agent had heard of them. */
type Ended = { bySession: Record<string, string[]>; unreported: Record<string, string[]> };

const cache = cacheFile<Ended>('ended-tasks', 1);

/**
 * The tasks that a run may have to speak of, among others: all that run, and the latest that ended in this session or
 * unheard of in this project. It costs a run the same however many have ended before.
 */
export function recentTasks(project: string, sessionId?: string): Task[] {
  const keys = listTaskKeys();
  if (keys.length < MANY_TASKS) return readTasks(keys);
  const ended = cache.read() ?? { bySession: {}, unreported: {} };
  const known = new Set(Object.values(ended.bySession).flat());
  const others = readTasks(keys.filter((key) => !known.has(key)));
  const wanted = [ended.bySession[sessionId ?? '-'], ended.unreported[project]].flatMap(
    (list) => list?.slice(-MOST_ENDED) ?? [],
  );
  const earlier = readTasks([...new Set(wanted)]);
  const isStale =
    known.size - keys.length > MANY_TASKS ||
    earlier.filter(({ reported, sessionId: own }) => reported && own !== sessionId).length >= MOST_ENDED / 2;
  if (isStale || others.filter(({ endedAt }) => endedAt).length >= MANY_TASKS / 2) cache.write(indexOf(listTasks()));
  return [...earlier, ...others].sort((a, b) => compareText(a.startedAt, b.startedAt));
}

function indexOf(tasks: Task[]): Ended {
  const ended: Ended = { bySession: {}, unreported: {} };
  const add = (lists: Record<string, string[]>, name: string, key: string): void => {
    lists[name] ??= [];
    lists[name].push(key);
  };
  for (const { key, sessionId, project, reported } of tasks.filter(({ endedAt }) => endedAt)) {
    add(ended.bySession, sessionId ?? '', key);
    if (!reported) add(ended.unreported, project, key);
  }
  return ended;
}
