import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { saveSettings } from '../settings/save.ts';
import { explain, hasCode, SafeError } from '../system/errors.ts';
import { makePrivateDir, writeDurably } from '../system/fs/durable.ts';
import { abbreviateHome, configFile } from '../system/fs/paths.ts';
import { parseLocation, type ReplicaConfig, urlOf } from './config.ts';
import { newKeyFile } from './keys.ts';
import { segmentsAmong } from './names.ts';
import { openReplica, type Replica } from './replica.ts';
import { fetchSegment } from './segment.ts';

export type InitResult = {
  url: string;
  recipient: string;
  identityFile: string;
  isNewKey: boolean;
  settingsFile: string;
  /** How many sessions the store already holds. */
  sessions: number;
  /** Why the store would not delete, which only `replica rm` needs. */
  cannotDelete: string | null;
};

/** Sets up a replica. An existing key is always used again, since the replica may hold what only it can read. */
export async function initReplica(wanted: ReplicaConfig): Promise<InitResult> {
  const location = parseLocation(wanted.url);
  const url = urlOf(location);
  const identityFile = wanted.identityFile ?? join(dirname(configFile()), 'replica-key.txt');
  const isNewKey = !wanted.identityFile && !existsSync(identityFile);
  if (location.kind === 'folder') await makePrivateDir(location.path);
  const replica = await openReplica({ url, identityFile, profile: wanted.profile });
  const held = segmentsAmong(await replica.store.list('')).sort((a, b) => b.modifiedAt - a.modifiedAt);
  const [latest] = held;
  if (latest && isNewKey) throw holdsOthers(url);
  if (isNewKey) {
    await makePrivateDir(dirname(identityFile));
    await writeDurably(identityFile, await newKeyFile());
  }
  if (latest)
    await fetchSegment(replica, latest).catch((error: unknown) => {
      // Damage to one session is no reason to refuse the key.
      if (!hasCode(error, 'DAMAGED_SEGMENT')) throw hasCode(error, 'WRONG_KEY') ? holdsOthers(url) : error;
    });
  const cannotDelete = await probe(replica);
  const { recipient } = await replica.publicKey();
  await saveSettings({
    replica: url,
    replicaRecipient: recipient,
    replicaIdentityFile: abbreviateHome(identityFile),
    replicaProfile: wanted.profile,
  });
  const sessions = new Set(held.map(({ sessionId }) => sessionId)).size;
  return { url, recipient, identityFile, isNewKey, settingsFile: configFile(), sessions, cannotDelete };
}

/** Takes an encrypted object to the store and back. Resolves to the reason if it could not be deleted afterwards. */
async function probe({ store, publicKey, privateKey, url }: Replica): Promise<string | null> {
  const key = `probe-${randomUUID()}/probe.age`;
  await store.put(key, await (await publicKey()).encrypt(Buffer.from(key)));
  const [sealed, listed] = await Promise.all([store.get(key), store.list(key)]);
  const cannotDelete = await store.remove(key).then(() => null, explain);
  if (sealed && listed.length === 1 && Buffer.from(key).equals(await (await privateKey()).decrypt(sealed)))
    return cannotDelete;
  throw new SafeError('STORE_UNAVAILABLE', `${url} took an object, but did not give it back.`, {
    hint: 'Check that the URL and AWS_ENDPOINT_URL name an S3-compatible store.',
  });
}

function holdsOthers(url: string): SafeError {
  return new SafeError('WRONG_KEY', `${url} already holds sessions, and this machine does not have their key.`, {
    hint: 'Copy the key here and add --identity FILE, or choose another prefix for a replica of its own.',
  });
}
