// A real S3 server on loopback. .ci/run installs it, and the age program, from conda-forge.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CreateBucketCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { NO_AWS } from './no-aws.ts';
import { PROJECT_ROOT } from './pinned.ts';
import { until } from './wait.ts';

export const REPLICA_TOOLS = join(PROJECT_ROOT, 'node_modules/.cache/replica-tools/bin');
export const HAS_REPLICA_TOOLS = existsSync(join(REPLICA_TOOLS, 'weed'));
export const BUCKET = 'sessions';

const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = NO_AWS;

export async function startSeaweed() {
  const dir = mkdtempSync(join(tmpdir(), 'seaweed-'));
  const credentials = [{ accessKey: accessKeyId, secretKey: secretAccessKey }];
  const identities = [{ name: 'tests', credentials, actions: ['Admin', 'Read', 'Write', 'List'] }];
  writeFileSync(join(dir, 'users.json'), JSON.stringify({ identities }));
  const names = ['s3', 'master', 'volume', 'filer'].flatMap((part) => [`${part}.port`, `${part}.port.grpc`]);
  const ports = await freePorts(names.length);
  const server = spawn(
    join(REPLICA_TOOLS, 'weed'),
    [
      ...['server', `-dir=${dir}`, '-ip=127.0.0.1', '-ip.bind=127.0.0.1', '-master.telemetry=false'],
      ...[
        '-s3',
        `-s3.config=${dir}/users.json`,
        '-s3.port.iceberg=0',
        '-master.volumeSizeLimitMB=256',
        '-volume.max=30',
      ],
      ...[`-s3.localSocket=${dir}/s3.sock`, `-filer.localSocket=${dir}/filer.sock`],
      ...names.map((name, index) => `-${name}=${ports[index]}`),
    ],
    { cwd: dir, env: { HOME: dir, TMPDIR: dir, ...NO_AWS }, stdio: 'ignore' },
  );
  const exited = once(server, 'exit');
  const endpoint = `http://127.0.0.1:${ports[0]}`;
  const close = async () => {
    server.kill('SIGKILL');
    await exited;
    rmSync(dir, { recursive: true, force: true });
    // These are the only files that it puts in a place of its own choosing.
    for (const [index, name] of names.entries())
      rmSync(`/tmp/seaweedfs-${name.split('.')[0]}-grpc-${ports[index]}.sock`, { force: true });
  };

  Object.assign(process.env, {
    ...NO_AWS,
    AWS_ENDPOINT_URL: endpoint,
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
  });
  const client = new S3Client({ endpoint, region: 'us-east-1', forcePathStyle: true, maxAttempts: 1 });
  const succeeds = (command) => client.send(command).then(Boolean, () => false);
  try {
    await until('seaweedfs to make a bucket', () => succeeds(new CreateBucketCommand({ Bucket: BUCKET })));
    await until('seaweedfs to take an object', () =>
      succeeds(new PutObjectCommand({ Bucket: BUCKET, Key: 'ready', Body: 'yes' })),
    );
  } catch (error) {
    await close();
    throw error;
  }
  return { endpoint, port: ports[0], close };
}

/** A way to the server at `port` that a test can cut, or leave hanging. `received` counts the bytes sent through it. */
export async function startGate(port) {
  const sockets = new Set();
  const gate = {
    state: 'open',
    received: 0,
    set(state) {
      gate.state = state;
      for (const socket of sockets) socket.destroy();
    },
    close() {
      gate.set('cut');
      server.close();
    },
  };
  const server = createServer((socket) => {
    sockets.add(socket.on('error', () => {}).on('close', () => sockets.delete(socket)));
    if (gate.state === 'cut') socket.destroy();
    if (gate.state !== 'open') return;
    const onward = connect(port, '127.0.0.1').on('error', () => socket.destroy());
    socket.on('data', (bytes) => (gate.received += bytes.length)).on('close', () => onward.destroy());
    socket.pipe(onward).pipe(socket);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return Object.assign(gate, { endpoint: `http://127.0.0.1:${server.address().port}` });
}

async function freePorts(amount) {
  const servers = Array.from({ length: amount }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => server.address().port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}
