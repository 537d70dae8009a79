import { resolve } from 'node:path';
import { unescape as unescapePercents } from 'node:querystring';
import type { Settings } from '../settings/schema.ts';
import { SafeError } from '../system/errors.ts';
import { expandHome } from '../system/fs/paths.ts';

/** All that the replica's process needs to know. `url` has one spelling for each place. */
export type ReplicaConfig = { url: string; recipient?: string; identityFile?: string; profile?: string };

export type Location = { kind: 's3'; bucket: string; prefix: string } | { kind: 'folder'; path: string };

/** Undefined while no replica is set up. */
export function replicaOf(settings: Settings): ReplicaConfig | undefined {
  const { replica, replicaRecipient, replicaIdentityFile, replicaProfile } = settings;
  if (!replica) return undefined;
  return {
    url: urlOf(parseLocation(replica)),
    recipient: replicaRecipient,
    identityFile: replicaIdentityFile,
    profile: replicaProfile,
  };
}

export function requireReplica(settings: Settings): ReplicaConfig {
  const config = replicaOf(settings);
  if (config) return config;
  throw new SafeError('NO_REPLICA', 'No replica is set up.', {
    hint: 'To set one up: claude-safe replica init s3://BUCKET/PREFIX (or file:///PATH)',
  });
}

export function parseLocation(url: string): Location {
  const [, bucket, prefix = ''] = /^s3:\/\/([\w.-]+)(\/.*)?$/i.exec(url.trim()) ?? [];
  if (bucket) return { kind: 's3', bucket, prefix: prefix.split('/').filter(Boolean).join('/') };
  const [, path] = /^file:\/\/(~?\/.*)$/i.exec(url.trim()) ?? [];
  // A file manager writes a space as %20, and a person types it as it is.
  if (path) return { kind: 'folder', path: resolve(expandHome(unescapePercents(path))) };
  // The URL is not repeated, because people put passwords into one.
  throw new SafeError('BAD_REPLICA_URL', 'The URL of a replica is s3://BUCKET/PREFIX or file:///PATH.', {
    hint: 'The address of a server other than AWS goes into AWS_ENDPOINT_URL, and a path starts with the third slash.',
  });
}

export function urlOf(location: Location): string {
  return location.kind === 'folder'
    ? `file://${location.path.replaceAll('%', '%25')}`
    : `s3://${[location.bucket, location.prefix].filter(Boolean).join('/')}`;
}
