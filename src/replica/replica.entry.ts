// The replica's own process. It keeps the S3 client, the encryption and all waiting for the network away from the
// process that relays the terminal. worker.ts is the other end of its channel.

import type { SessionFolder } from '../store/session-folder.ts';
import { explain } from '../system/errors.ts';
import { withTimeout } from '../system/time.ts';
import { findInReplica, holdsAllOf } from './catalog.ts';
import { pullWork } from './pull.ts';
import { Pusher } from './push.ts';
import { openReplica, type Replica } from './replica.ts';
import { type Answer, EXIT_WAIT_MS, type Jobs, type News, type Request } from './worker.ts';

type Handlers = {
  [Name in keyof Jobs]: (
    replica: Replica,
    input: Jobs[Name]['input'],
    tell: (news: News) => void,
  ) => Promise<Jobs[Name]['result']>;
};

const pushers = new Map<string, Pusher>();
let opening: Promise<Replica> | undefined;

const HANDLERS: Handlers = {
  async push(replica, { folder, checks, isLast }) {
    const result = await pusherFor(replica, folder).push({ checks });
    if (isLast) pushers.delete(folder.path);
    return result;
  },
  async pull(replica, { session, backupDir }, tell) {
    const found = await findInReplica(replica, session);
    tell({});
    return pullWork(replica, backupDir, found, {
      onStart: (more) => tell({ more }),
      onProgress: (done) => tell({ done }),
    });
  },
  holdsAllOf: (replica, { folder }) => holdsAllOf(replica, folder),
};

process.title = 'claude-safe replica';
process.on('message', (request: Request) => void serve(request));
// Our parent was killed. The sessions that it followed still get their last bytes sent.
process.on('disconnect', () => {
  const lastPushes = Promise.allSettled([...pushers.values()].map((pusher) => pusher.push()));
  void withTimeout(EXIT_WAIT_MS, lastPushes).then(() => process.exit());
});

async function serve({ id, config, job, input }: Request): Promise<void> {
  // With a callback, a parent that has gone is no error here. The handler of `disconnect` deals with that.
  const send = (answer: Answer): void => void process.send?.(answer, () => {});
  try {
    opening ??= openReplica(config);
    send({ id, result: await HANDLERS[job](await opening, input as never, (news) => send({ id, news })) });
  } catch (error) {
    send({ id, failure: { code: (error as NodeJS.ErrnoException).code ?? 'REPLICA_FAILED', message: explain(error) } });
  }
}

function pusherFor(replica: Replica, folder: SessionFolder): Pusher {
  const pusher = pushers.get(folder.path) ?? new Pusher(replica, folder);
  pushers.set(folder.path, pusher);
  return pusher;
}
