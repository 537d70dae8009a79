// Machines that share a replica. Each is a home of its own, and the code under test runs in this process.
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, relative } from 'node:path';
import { readHistory } from '../../src/replica/catalog.ts';
import { listContents } from '../../src/replica/contents.ts';
import { newKeyFile } from '../../src/replica/keys.ts';
import { pull } from '../../src/replica/pull.ts';
import { Pusher } from '../../src/replica/push.ts';
import { openReplica } from '../../src/replica/replica.ts';
import { backUp } from '../../src/transcripts/backup.ts';
import { restoreSession } from '../../src/transcripts/restore.ts';
import { filesUnder } from '../rig/desk.ts';
import { madeUpSession } from '../rig/transcripts.ts';

export async function writeKey(dir = homedir()) {
  const identityFile = join(mkdtempSync(join(dir, 'key-')), 'key.txt');
  const text = await newKeyFile();
  writeFileSync(identityFile, text);
  return { identityFile, recipient: /age1\w+/.exec(text)[0] };
}

/** A replica in a folder, or at `url`. */
export async function newReplica(url) {
  const dir = mkdtempSync(join(homedir(), 'store-'));
  const config = { url: url ?? `file://${dir}`, ...(await writeKey()) };
  return {
    ...(await openReplica(config)),
    config,
    dir,
    objects: () => filesUnder(dir).sort(),
    names: () =>
      filesUnder(dir)
        .map((path) => basename(path))
        .sort(),
    keys: () => filesUnder(dir).map((path) => relative(dir, path)),
    env: { CLAUDE_SAFE_REPLICA: config.url, CLAUDE_SAFE_REPLICA_IDENTITY_FILE: config.identityFile },
  };
}

/** One session as one machine has it. With `other`, it is that machine's session, which this one does not have yet. */
export function machine(replica, other) {
  const home = mkdtempSync(join(dirname(homedir()), 'machine-'));
  const session = madeUpSession({ home, id: other?.id });
  const { folder, path } = session;
  const talk = other?.talk ?? session.talk;
  const atHome =
    (work) =>
    (...args) => {
      process.env.HOME = home;
      return work(...args);
    };
  return {
    ...session,
    home,
    talk,
    say: atHome(async (...texts) => {
      for (const text of texts) session.append(talk.user(text), talk.reply(`About ${text}`));
      await backUp(folder, path);
    }),
    backUp: atHome((options) => backUp(folder, path, options)),
    push: atHome((options) => new Pusher(replica, folder).push({ checks: true, ...options })),
    pull: atHome(async (options, from = replica) => pull(from, folder, await readHistory(from, session.id), options)),
    restore: atHome(() => restoreSession(folder, { cwd: home, movesTo: home })),
    transcript: () => readFileSync(path, 'utf8'),
    saved: (name = 'transcript/main-1.jsonl') => readFileSync(join(folder.path, name), 'utf8'),
    save(name, content) {
      mkdirSync(dirname(join(folder.path, name)), { recursive: true });
      writeFileSync(join(folder.path, name), content);
    },
    /** Every file that a replica should hold, by its name. */
    contents: () =>
      Object.fromEntries(
        listContents(folder.path).map(({ path: name }) => [name, readFileSync(join(folder.path, name), 'base64')]),
      ),
  };
}

/** Two machines that have the same session, and have each handed it to Claude Code. */
export async function twoMachines() {
  const replica = await newReplica();
  const first = machine(replica);
  await first.say('the start');
  await first.push();
  const second = machine(replica, first);
  await second.pull();
  await second.restore();
  return { replica, first, second };
}
