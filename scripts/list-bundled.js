// npm cannot see the packages that the build copies into dist/, so the build lists them itself.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** These ask only that their text and notices travel with the code. Any other licence needs a look first. */
const ACCEPTED_LICENCES = ['0BSD', 'Apache-2.0', 'BlueOak-1.0.0', 'BSD-2-Clause', 'BSD-3-Clause', 'ISC', 'MIT'];

/** Writes the licences of the packages that `files` belong to, and a lockfile of them that `npm audit` can read. */
export function listBundled(files, distDir) {
  const packages = packagesOf(files);
  writeFileSync(join(distDir, 'THIRD-PARTY-LICENSES.txt'), licenceDocument(packages));
  const dir = join(distDir, 'bundled');
  mkdirSync(dir, { recursive: true });
  for (const [name, content] of Object.entries(npmProject(packages)))
    writeFileSync(join(dir, name), `${JSON.stringify(content, null, 2)}\n`);
}

function packagesOf(files) {
  const filesByDir = new Map();
  for (const file of files) {
    const [dir] = /^\/.*\/node_modules\/(@[^/]+\/)?[^/]+/.exec(file) ?? [];
    if (dir) filesByDir.set(dir, [...(filesByDir.get(dir) ?? []), file]);
  }
  // One version of a package can be installed in several places.
  const byId = new Map([...filesByDir].map(describePackage).map((each) => [each.id, each]));
  return [...byId.keys()].sort().map((id) => byId.get(id));
}

function describePackage([dir, files]) {
  const { name, version, license } = JSON.parse(readFileSync(join(dir, 'package.json'), 'utf8'));
  const id = `${name}@${version}`;
  if (!ACCEPTED_LICENCES.includes(license))
    throw new Error(`${id} has the licence ${license}. If we may bundle it, add that to ${import.meta.filename}.`);
  const textsNamed = (pattern) =>
    readdirSync(dir)
      .filter((file) => pattern.test(file))
      .map((file) => readFileSync(join(dir, file), 'utf8').trim());
  const notices = [...textsNamed(/^notice/i), ...new Set(files.flatMap(copyrightComments))];
  return { id, name, version, license, texts: textsNamed(/^(licen[cs]e|copying)/i), notices };
}

/** The build strips comments, and these may be the only credit to code that the package took from another. */
function copyrightComments(file) {
  return (readFileSync(file, 'utf8').match(/^\/\*.*?\*\//gms) ?? []).filter((text) => /copyright|@license/i.test(text));
}

function licenceDocument(packages) {
  const width = Math.max(...packages.map(({ id }) => id.length)) + 2;
  const list = packages.map(({ id, license }) => id.padEnd(width) + license).join('\n');
  const sections = packages.map((each) =>
    [`# ${each.id} (${each.license})`, ...licenceTexts(each, packages), ...each.notices].join('\n\n'),
  );
  return `${[`claude-safe contains code from these ${packages.length} packages:`, list, ...sections].join('\n\n')}\n`;
}

function licenceTexts({ id, license, texts }, packages) {
  if (texts.length > 0) return texts;
  // Unlike the others, the Apache licence names no author, so any copy of it will do.
  const other = license === 'Apache-2.0' && packages.find((each) => each.license === license && each.texts.length > 0);
  if (!other) throw new Error(`${id} comes without the text of its licence, which we have to ship with its code.`);
  return [`The package has no licence file. The text of its licence is under ${other.id}.`];
}

function npmProject(packages) {
  const root = { name: 'bundled-in-claude-safe', dependencies: {} };
  const locked = { '': root };
  for (const { id, name, version, license } of packages) {
    // A project can depend on a second version of a package only under another name.
    const alias = name in root.dependencies ? `${name}-${version}` : undefined;
    root.dependencies[alias ?? name] = alias ? `npm:${id}` : version;
    locked[`node_modules/${alias ?? name}`] = { name, version, license };
  }
  return {
    'package.json': { ...root, private: true },
    'package-lock.json': { name: root.name, lockfileVersion: 3, packages: locked },
  };
}
