import {
  DeleteObjectCommand,
  GetObjectCommand,
  NoSuchKey,
  PutObjectCommand,
  paginateListObjectsV2,
  S3Client,
  S3ServiceException,
} from '@aws-sdk/client-s3';
import { SafeError } from '../../system/errors.ts';
import type { Store, StoredObject } from './store.ts';

const CONNECT_MS = 5000;
/** A connection on which nothing moves for this long is given up. */
const SILENCE_MS = 30_000;
/** Most stores other than AWS take any region, and AWS redirects to the bucket's own. */
const FALLBACK_REGION = 'us-east-1';
/** These would win over what a profile says, and with a profile of our own they are meant for another program. */
const OVERRIDE_A_PROFILE = ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY', 'AWS_SESSION_TOKEN', 'AWS_REGION'];

export async function s3Store(bucket: string, prefix: string, profile: string | undefined): Promise<Store> {
  const client = await connect(profile);
  const root = prefix && `${prefix}/`;
  const at = (key: string): { Bucket: string; Key: string } => ({ Bucket: bucket, Key: root + key });
  const fail = (error: unknown): never => {
    throw describeFailure(error, bucket, profile);
  };

  async function list(start: string): Promise<StoredObject[]> {
    const objects: StoredObject[] = [];
    for await (const page of paginateListObjectsV2({ client }, { Bucket: bucket, Prefix: root + start })) {
      for (const { Key = '', Size = 0, LastModified } of page.Contents ?? [])
        objects.push({ key: Key.slice(root.length), bytes: Size, modifiedAt: LastModified?.getTime() ?? 0 });
    }
    return objects;
  }

  return {
    list: (start) => list(start).catch(fail),
    get: (key) =>
      client
        .send(new GetObjectCommand(at(key)))
        .then(({ Body }) => Body?.transformToByteArray())
        .catch((error: unknown) => (error instanceof NoSuchKey ? undefined : fail(error))),
    put: async (key, bytes) => void (await client.send(new PutObjectCommand({ ...at(key), Body: bytes })).catch(fail)),
    remove: async (key) => void (await client.send(new DeleteObjectCommand(at(key))).catch(fail)),
  };
}

async function connect(profile: string | undefined): Promise<S3Client> {
  // The SDK is bundled, so its advice about which Node its later releases need does not concern our users.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';
  for (const name of profile ? OVERRIDE_A_PROFILE : []) delete process.env[name];
  const { config } = new S3Client({ profile });
  return new S3Client({
    profile,
    region: await config.region().catch(() => FALLBACK_REGION),
    followRegionRedirects: true,
    // A server of one's own seldom has a host name for each bucket.
    forcePathStyle: (await config.serviceConfiguredEndpoint?.()) !== undefined,
    // Many stores refuse the SDK's newer checksums. The signature covers what goes up, and age what comes down.
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
    requestHandler: { connectionTimeout: CONNECT_MS, socketTimeout: SILENCE_MS },
  });
}

function describeFailure(cause: unknown, bucket: string, profile: string | undefined): SafeError {
  const { name, message, code } = cause as NodeJS.ErrnoException;
  const detail = (message || code || name).split('\n', 1).join('').replace(/\.$/, '');
  const failure = (text: string, hint: string): SafeError => new SafeError('STORE_UNAVAILABLE', text, { hint, cause });
  const credentials = profile ? `the AWS profile "${profile}"` : 'your AWS credentials';
  if (name === 'CredentialsProviderError' || name === 'TokenProviderError')
    return failure(
      `There are no usable credentials for the store (${detail}).`,
      profile
        ? `Check ${credentials}.`
        : 'Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or the setting replicaProfile.',
    );
  if (name === 'NoSuchBucket') return failure(`The store has no bucket "${bucket}".`, 'Create it, or correct the URL.');
  if (!(cause instanceof S3ServiceException))
    return failure(
      `The store cannot be reached (${detail}).`,
      'Check the network, and AWS_ENDPOINT_URL if you set it.',
    );
  return [401, 403].includes(cause.$metadata.httpStatusCode ?? 0)
    ? failure(`The store refused access (${detail}).`, `Check that ${credentials} may list, read and write there.`)
    : failure(`The store answered with an error (${name}: ${detail}).`, 'Check that it is healthy and has room.');
}
