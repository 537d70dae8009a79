import { readFile } from 'node:fs/promises';
import { Decrypter, Encrypter, generateIdentity, identityToRecipient } from 'age-encryption';
import { explain, SafeError } from '../system/errors.ts';
import { decodeText } from '../system/text/decode.ts';
import type { ReplicaConfig } from './config.ts';

export type PublicKey = { recipient: string; encrypt(bytes: Uint8Array): Promise<Uint8Array> };
export type PrivateKey = { file: string; recipient: string; decrypt(bytes: Uint8Array): Promise<Uint8Array> };

/** Where only the private key is set, the public one is derived from it. */
export async function loadPublicKey(config: ReplicaConfig): Promise<PublicKey> {
  if (!config.recipient && !config.identityFile)
    throw new SafeError('NO_KEY', 'The replica has no key to encrypt with.', {
      hint: `Set replicaRecipient to an age public key, or run: claude-safe replica init ${config.url}`,
    });
  const recipient = config.recipient?.trim() ?? (await loadPrivateKey(config)).recipient;
  const encrypter = new Encrypter();
  try {
    encrypter.addRecipient(recipient);
  } catch {
    // Neither the value nor the library's error is passed on, since the value may be the private key.
    throw new SafeError('BAD_KEY', 'The setting replicaRecipient is not an age public key.', {
      hint: 'One starts with "age1", and the file of the private key has it in a comment.',
    });
  }
  return { recipient, encrypt: (bytes) => encrypter.encrypt(bytes) };
}

/** The file may hold several keys, as it does after a change of key. The first is the one to encrypt for. */
export async function loadPrivateKey({ identityFile: file }: ReplicaConfig): Promise<PrivateKey> {
  if (!file)
    throw new SafeError('NO_KEY', 'Reading the replica needs its private key.', {
      hint: "Set replicaIdentityFile, or CLAUDE_SAFE_REPLICA_IDENTITY_FILE, to the path of the key's file.",
    });
  const bytes = await readFile(file).catch((error: unknown) => {
    throw file.includes('AGE-SECRET-KEY-')
      ? new SafeError('BAD_KEY', 'The setting replicaIdentityFile holds a key where a path should be.', {
          hint: 'Save the key in a file, and give the path of that file.',
        })
      : new SafeError('BAD_KEY', `The replica's private key cannot be read. ${explain(error)}`, { cause: error });
  });
  const identities =
    decodeText(bytes)
      .match(/^[ \t]*AGE-SECRET-KEY-\S+/gm)
      ?.map((line) => line.trim()) ?? [];
  const decrypter = new Decrypter();
  try {
    for (const identity of identities) decrypter.addIdentity(identity);
    const recipient = await identityToRecipient(identities[0] ?? '');
    return { file, recipient, decrypt: (sealed) => decrypter.decrypt(sealed) };
  } catch {
    // The library's error would quote the key.
    throw new SafeError('BAD_KEY', `${file} holds no whole age private key.`, {
      hint: 'One is a line that starts with AGE-SECRET-KEY-. Copy the file again, without a passphrase.',
    });
  }
}

/** The text of a file with a new private key, laid out as age-keygen does. */
export async function newKeyFile(): Promise<string> {
  const identity = await generateIdentity();
  return `# created: ${new Date().toISOString()}\n# public key: ${await identityToRecipient(identity)}\n${identity}\n`;
}

export function isForAnotherKey(error: unknown): boolean {
  return error instanceof Error && error.message.includes('no identity matched');
}
