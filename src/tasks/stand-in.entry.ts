// What Claude Code sees of a kept command: it lives as long as the command does, and exits as it did.
import { spawnSync } from 'node:child_process';
import { DETACHED_CODE, startKeeper } from './keeper-link.ts';

const PARENT_POLL_MS = 1000;

const [key = '', maxLogBytes = '', ...argv] = process.argv.slice(2);
process.title = 'claude-safe stand-in';

const parent = process.ppid;
setInterval(() => process.ppid !== parent && process.exit(1), PARENT_POLL_MS).unref();

process.on('SIGUSR2', () => {
  process.stderr.write('[claude-safe: this command is still running. It was detached so that Claude Code can exit.]\n');
  process.exit(DETACHED_CODE);
});

let hasStarted = false;
for await (const news of startKeeper({ key, argv, maxLogBytes: Number(maxLogBytes), relays: true })) {
  if ('started' in news) hasStarted = true;
  else if ('exitCode' in news) exit(news.exitCode, news.signal);
  else process.stderr.write(`[claude-safe: this command cannot be kept. ${news.failed}]\n`);
}

if (hasStarted) {
  process.stderr.write("[claude-safe: this command's keeper was killed, so its exit code is unknown.]\n");
  exit(1, null);
}
const [file = '', ...args] = argv;
const { status, signal } = spawnSync(file, args, { stdio: 'inherit' });
exit(status ?? 1, signal);

function exit(code: number, by: NodeJS.Signals | null): never {
  if (by && by !== 'SIGUSR1') process.kill(process.pid, by);
  process.exit(code);
}
