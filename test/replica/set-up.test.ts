import { existsSync, lstatSync, mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { parseLocation, replicaOf, urlOf } from '../../src/replica/config.ts';
import { initReplica } from '../../src/replica/init.ts';
import { loadPrivateKey, loadPublicKey } from '../../src/replica/keys.ts';
import { loadSettings } from '../../src/settings/load.ts';
import { explain } from '../../src/system/errors.ts';
import { configFile } from '../../src/system/fs/paths.ts';
import { filesUnder } from '../rig/desk.ts';
import { machine, newReplica, writeKey } from './rig.ts';

test('each way to write a URL gives the same place, and a password in one is not repeated', () => {
  const spelled = (url) => urlOf(parseLocation(url));
  expect(['s3://b/My/P', ' S3://b//My/P/ '].map(spelled)).toEqual(['s3://b/My/P', 's3://b/My/P']);
  expect(['file:///a b/', 'file:///a%20b'].map(spelled)).toEqual(['file:///a b', 'file:///a b']);
  expect(parseLocation(spelled('file:///100%/x%2520'))).toEqual({ kind: 'folder', path: '/100%/x%20' });
  expect(parseLocation('file://~/sync').path).toBe(join(homedir(), 'sync'));
  for (const url of ['s3://id:hunter2@b/p', 'https://b.example/p', 'file://relative', 's3://'])
    expect(() => parseLocation(url)).toThrow(/^The URL of a replica is s3:\/\/BUCKET\/PREFIX or file:\/\/\/PATH\.$/);
});

test('a key file is read as people save it, and no error repeats a private key', async () => {
  const { identityFile, recipient } = await writeKey();
  const text = readFileSync(identityFile, 'utf8');
  const [secret] = /AGE-SECRET-KEY-\w+/.exec(text);
  for (const saved of [text.replaceAll('\n', '\r\n'), Buffer.from(`\ufeff${text}`, 'utf16le'), `\ufeff  ${secret} `]) {
    writeFileSync(identityFile, saved);
    expect((await loadPublicKey({ identityFile })).recipient).toBe(recipient);
  }
  writeFileSync(identityFile, secret.slice(0, -1));
  const failures = [
    loadPrivateKey({ identityFile }),
    loadPrivateKey({ identityFile: secret }),
    loadPublicKey({ recipient: secret }),
  ];
  const messages = await Promise.all(failures.map((failure) => failure.catch(explain)));
  expect(messages).toEqual(
    ['no whole age private key', 'where a path should be', 'not an age public key'].map((words) =>
      expect.stringContaining(words),
    ),
  );
  expect(messages.join()).not.toContain(secret.slice(16, 40));
});

test('init keeps the rest of a linked settings file, and never replaces a key', async () => {
  const dotfile = join(homedir(), 'dotfiles.json');
  writeFileSync(dotfile, '\ufeff{\n  // mine\n  "tee": false,\n}\n');
  mkdirSync(dirname(configFile()), { recursive: true });
  symlinkSync(dotfile, configFile());
  const store = join(homedir(), 'my store');
  const { identityFile, recipient, isNewKey } = await initReplica({ url: `file://${store}` });
  expect([isNewKey, statSync(identityFile).mode & 0o777, filesUnder(store)]).toEqual([true, 0o600, []]);
  expect([lstatSync(configFile()).isSymbolicLink(), readFileSync(dotfile, 'utf8')]).toEqual([
    true,
    expect.stringContaining('// mine'),
  ]);
  const settings = await loadSettings({});
  expect([settings.tee, replicaOf(settings)]).toEqual([false, { url: `file://${store}`, recipient, identityFile }]);
  expect(await initReplica({ url: `file://${store}-2` })).toMatchObject({ isNewKey: false, recipient });

  vi.stubEnv('CLAUDE_SAFE_REPLICA', 'off');
  expect(replicaOf(await loadSettings({}))).toBeUndefined();
  vi.unstubAllEnvs();
});

test('init on a second machine wants the key of the first, and saves nothing without it', async () => {
  const replica = await newReplica();
  const first = machine(replica);
  await first.say('hello');
  await first.push();
  const { url, identityFile, recipient } = replica.config;
  await expect(initReplica({ url })).rejects.toThrow('does not have their key');
  await expect(initReplica({ url, ...(await writeKey()) })).rejects.toThrow('does not have their key');
  expect(existsSync(dirname(configFile()))).toBe(false);
  expect(await initReplica({ url, identityFile })).toMatchObject({ sessions: 1, recipient });
});
