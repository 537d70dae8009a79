import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { execa } from 'execa';
import { expect, it, onTestFinished } from 'vitest';
import { listBundled } from '../../scripts/list-bundled.js';
import { filesUnder, PROJECT_ROOT, readJson, readText, scratchDir } from '../rig/index.ts';

const DIST = join(PROJECT_ROOT, 'dist');

/** Returns the path of the package's code. */
function installed(dir, manifest, files = {}) {
  mkdirSync(dir, { recursive: true });
  for (const [name, text] of Object.entries({ 'package.json': JSON.stringify(manifest), 'index.js': '', ...files }))
    writeFileSync(join(dir, name), text);
  return join(dir, 'index.js');
}

it('lists every package whose code is in the build', () => {
  // The bundler starts the code of each source file with a comment that gives its path.
  const comments = filesUnder(DIST)
    .filter((file) => /\.c?js$/.test(file))
    .flatMap((file) => [...readText(file).matchAll(/^\/\/ (\S*node_modules\/(?:@[^/]+\/)?[^/]+)/gm)]);
  const dirs = [...new Set(comments.map(([, dir]) => dir))];
  expect(dirs.length).toBeGreaterThan(50);
  const licences = readText(join(DIST, 'THIRD-PARTY-LICENSES.txt'));
  const locked = Object.values(readJson(join(DIST, 'bundled/package-lock.json')).packages);
  for (const dir of dirs) {
    const { name, version, license } = readJson(join(PROJECT_ROOT, dir, 'package.json'));
    expect(locked).toContainEqual({ name, version, license });
    expect(licences).toContain(`# ${name}@${version} (${license})\n`);
  }
});

it('lets npm audit ask about each version of each bundled package', async () => {
  let asked: object;
  const registry = createServer(async (request, response) => {
    if (request.url.endsWith('/advisories/bulk')) asked = JSON.parse(gunzipSync(await buffer(request)));
    response.end('{}');
  });
  await new Promise((resolve) => registry.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => registry.close());
  const url = `http://127.0.0.1:${registry.address().port}`;
  await execa('npm', ['audit', '--prefix', join(DIST, 'bundled'), '--no-update-notifier', `--registry=${url}`], {
    cwd: scratchDir(),
    env: { HOME: scratchDir(), PATH: process.env.PATH },
    extendEnv: false,
  });
  const listed = readText(join(DIST, 'THIRD-PARTY-LICENSES.txt')).split('\n\n')[1].match(/^\S+/gm);
  const ids = Object.entries(asked).flatMap(([name, versions]) => versions.map((version) => `${name}@${version}`));
  expect(ids.sort()).toEqual(listed);
});

it('ships notices and the credits in the code, and points a package with no Apache text to another', () => {
  const dir = scratchDir();
  const apache = (name, files) =>
    installed(join(dir, 'node_modules', name), { name, version: '1.0.0', license: 'Apache-2.0' }, files);
  const code = '/* Adds. */\n/**\n * Copyright The Adders\n */\nadd();';
  listBundled([apache('@a/bare'), apache('whole', { LICENSE: 'The terms', NOTICE: 'Thanks', 'index.js': code })], dir);
  expect(readFileSync(join(dir, 'THIRD-PARTY-LICENSES.txt'), 'utf8').split('\n\n# ').slice(1)).toEqual([
    '@a/bare@1.0.0 (Apache-2.0)\n\nThe package has no licence file. The text of its licence is under whole@1.0.0.',
    'whole@1.0.0 (Apache-2.0)\n\nThe terms\n\nThanks\n\n/**\n * Copyright The Adders\n */\n',
  ]);
});

it.each([
  ['GPL-3.0', { LICENSE: 'The terms' }, 'new@1.0.0 has the licence GPL-3.0'],
  ['MIT', {}, 'new@1.0.0 comes without the text of its licence'],
])('stops the build for a package that we may not ship as it is (%s)', (license, files, message) => {
  const dir = scratchDir();
  const code = installed(join(dir, 'node_modules/new'), { name: 'new', version: '1.0.0', license }, files);
  expect(() => listBundled([code], dir)).toThrow(message);
});
