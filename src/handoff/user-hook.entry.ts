// Runs one of the user's hooks. The hook gets a process of its own below this one, with its own stdout, so that
// neither its printing nor a busy loop can reach the answer or the time limit, even if the supervisor is killed.
import { fork } from 'node:child_process';
import { json } from 'node:stream/consumers';
import { explain } from '../system/errors.ts';

const PRINTED_LIMIT = 10_000;
const TEXT_LIMIT = 100_000;

type Job = { path: string; payload: unknown; timeoutMs: number };
type Outcome = { text?: string; error?: string };

if (process.send)
  process.once(
    'message',
    (job: Job) => void callHook(job).then((outcome) => process.stdout.write('', () => process.send?.(outcome))),
  );
else void json(process.stdin).then((job) => supervise(job as Job));

function supervise(job: Job): void {
  const child = fork(import.meta.filename, { stdio: ['ignore', 'pipe', 'pipe', 'ipc'] });
  let printed = '';
  const finish = (outcome: Outcome, target: number): void => {
    process.stdout.write(JSON.stringify({ ...outcome, printed }), () => {
      if (child.exitCode === null || target === 0) process.kill(target, 'SIGKILL');
      process.exit();
    });
    process.stdout.cork();
  };
  for (const stream of [child.stdout, child.stderr]) {
    stream?.on('data', (chunk: Buffer) => {
      printed = (printed + chunk).slice(0, PRINTED_LIMIT);
    });
  }
  child.once('message', (outcome: Outcome) => setImmediate(finish, outcome, child.pid ?? 0));
  child.once('exit', (code, signal) =>
    finish({ error: `it exited with ${signal ?? `code ${code}`} before it returned` }, 0),
  );
  // 0 is our own process group, which holds whatever the hook has started.
  setTimeout(
    finish,
    job.timeoutMs,
    { error: `it did not finish within ${job.timeoutMs / 1000} s (hookTimeoutSeconds)` },
    0,
  );
  child.send(job);
}

async function callHook({ path, payload }: Job): Promise<Outcome> {
  process.channel?.ref();
  try {
    const { createJiti } = await import('jiti');
    const hook = await createJiti(import.meta.url, { fsCache: false }).import(path, { default: true });
    if (typeof hook !== 'function') return { error: 'its default export is not a function' };
    const returned: unknown = await hook(payload);
    return typeof returned === 'string' ? { text: returned.slice(0, TEXT_LIMIT) } : {};
  } catch (error) {
    return { error: explain(error) };
  }
}
