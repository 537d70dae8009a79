// The replica, against seaweedfs on loopback.
import { randomBytes } from 'node:crypto';
import { readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { newKeyFile } from '../../src/replica/keys.ts';
import { Pusher } from '../../src/replica/push.ts';
import { openReplica } from '../../src/replica/replica.ts';
import { Mirror } from '../../src/transcripts/mirror.ts';
import { BUCKET, startGate, startSeaweed } from '../rig/seaweed.ts';
import { madeUpSession } from '../rig/transcripts.ts';
import { timeToPrompt } from './claude.ts';
import { inTurn, row, withDesk } from './measure.ts';
import { largeSession } from './storage.ts';

/** A session that changes without a pause is pushed every 10 s. */
const PUSHES_IN_EIGHT_HOURS = 8 * 360;

/** Real transcripts shrink about as much as source code does. */
const SOURCE = ['claude.ts', 'storage.ts', 'relay.ts', 'measure.ts', 'replica.ts', '../rig/desk.ts', '../rig/model.ts']
  .map((name) => readFileSync(fileURLToPath(new URL(name, import.meta.url)), 'utf8'))
  .join('');

async function withReplica(work) {
  const server = await startSeaweed();
  try {
    await withDesk({}, async (desk) => {
      const config = {
        url: `s3://${BUCKET}/bench`,
        identityFile: desk.write(join(desk.root, 'key.txt'), await newKeyFile()),
      };
      Object.assign(desk.env, {
        AWS_ENDPOINT_URL: server.endpoint,
        CLAUDE_SAFE_REPLICA: config.url,
        CLAUDE_SAFE_REPLICA_IDENTITY_FILE: config.identityFile,
      });
      await work(desk, { server, config });
    });
  } finally {
    await server.close();
  }
}

/** Runs a command of ours, and gives its time and its peak of memory. */
async function measured(desk, ...args) {
  const probe = desk.write(
    join(desk.root, 'peak.cjs'),
    "process.on('exit', () => console.error(/VmHWM:\\s+(\\d+)/.exec(require('fs').readFileSync('/proc/self/status', 'utf8'))[1]));",
  );
  const result = await desk.run(['claude-safe', ...args], { env: { NODE_OPTIONS: `--require=${probe}` } });
  if (result.exitCode !== 0) throw new Error(result.stderr);
  return { seconds: result.durationMs / 1000, megabytes: (Number(result.stderr.split('\n').at(-1)) * 1024) / 1e6 };
}

/** Leaves the desk as a new machine would be. */
function forgetSessions(desk) {
  for (const name of ['.claude/projects', '.claude/task-backups', '.local'])
    rmSync(join(desk.home, name), { recursive: true, force: true });
}

export function replicaTraffic() {
  return withReplica(async (desk, { server }) => {
    const { id, talk, append, path } = largeSession(desk, 30);
    await desk.json('backup', id);
    await desk.json('replica', 'push', id);
    const before = statSync(path).size;
    for (let at = 0; statSync(path).size < before + 22_000; at += 1500) append(talk.reply(SOURCE.slice(at, at + 1500)));
    await desk.json('backup', id);
    const gate = await startGate(server.port);
    desk.env.AWS_ENDPOINT_URL = gate.endpoint;
    await desk.json('replica', 'push', id).finally(gate.close);
    const detail = [(statSync(path).size - before) / 1000, 'kB added; all bytes to the store, with headers'];
    row('Replica: 22 kB more on a 30 MB transcript', detail, gate.received / 1000, ' kB', ['≤', 20]);
  });
}

export function replicaMemory() {
  return withReplica(async (desk) => {
    const { id } = largeSession(desk, 300);
    await desk.json('backup', id);
    const push = await measured(desk, 'replica', 'push', id);
    row('Replica: a first push of 300 MB', ['peak, over', push.seconds, 's'], push.megabytes, ' MB', ['≤', 200]);
    forgetSessions(desk);
    const pull = await measured(desk, 'replica', 'pull', id);
    row('Replica: a pull of 300 MB', ['peak, over', pull.seconds, 's'], pull.megabytes, ' MB', ['≤', 200]);
  });
}

export function replicaLongSession() {
  return withReplica(async (desk, { config }) => {
    process.env.XDG_STATE_HOME = join(desk.home, '.local/state');
    process.env.XDG_DATA_HOME = join(desk.home, '.local/share');
    const { id, talk, append, path, folder } = madeUpSession({ home: desk.home, cwd: desk.project });
    const mirror = new Mirror({ folder, source: { transcriptPath: path } });
    const pusher = new Pusher(await openReplica(config), folder);
    for (let n = 0; n < PUSHES_IN_EIGHT_HOURS; n++) {
      const output = SOURCE.slice((n * 997) % 20_000).slice(0, 9000) + randomBytes(200).toString('hex');
      append(talk.call(`t${n}`, 'Bash', { command: 'ls' }), talk.result(`t${n}`, output));
      await mirror.save(n % 180 === 0 ? { snapshot: 'pre-compact' } : {});
      await pusher.push();
    }
    await mirror.close();
    const megabytes = statSync(path).size / 1e6;
    forgetSessions(desk);
    const { seconds } = await measured(desk, 'replica', 'pull', id);
    row(
      'Replica: a pull of an eight-hour session',
      [`${PUSHES_IN_EIGHT_HOURS} segments,`, megabytes, 'MB'],
      seconds,
      ' s',
      ['≤', 10],
    );
  });
}

export function replicaPrompt() {
  return withReplica(async (desk) => {
    const launchWith = (url) => () => timeToPrompt(desk, [`CLAUDE_SAFE_REPLICA=${url}`, 'claude-safe']);
    const [off, on] = await inTurn(
      Number(process.env.ROUNDS ?? 21),
      launchWith('off'),
      launchWith(desk.env.CLAUDE_SAFE_REPLICA),
    );
    row('Time to the prompt with a replica, against none', [on, 'ms against', off, 'ms'], on / off, '×', ['≤', 1.03]);
  });
}
