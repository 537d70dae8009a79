import { parseLocation, type ReplicaConfig } from './config.ts';
import { loadPrivateKey, loadPublicKey, type PrivateKey, type PublicKey } from './keys.ts';
import { folderStore } from './stores/folder.ts';
import type { Store } from './stores/store.ts';

/** A store with its keys. Each key is loaded when it is first needed, since a machine may have only one of them. */
export type Replica = {
  url: string;
  store: Store;
  publicKey(): Promise<PublicKey>;
  privateKey(): Promise<PrivateKey>;
};

export async function openReplica(config: ReplicaConfig): Promise<Replica> {
  const location = parseLocation(config.url);
  const store =
    location.kind === 'folder'
      ? folderStore(location.path)
      : await (await import('./stores/s3.ts')).s3Store(location.bucket, location.prefix, config.profile);
  let publicKey: PublicKey | undefined;
  let privateKey: PrivateKey | undefined;
  return {
    url: config.url,
    store,
    publicKey: async () => (publicKey ??= await loadPublicKey(config)),
    privateKey: async () => (privateKey ??= await loadPrivateKey(config)),
  };
}
