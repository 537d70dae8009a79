// Claude Code waits for all that the launcher loads before it spawns it. Most of that time would go on finding files,
// compiling them, and loading Node's own modules. So the build makes one file of that code, and compiles it beforehand.
import { readFileSync, writeFileSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import launcher from '../bin/claude-safe.js';

/** All that the command's entry imports, also where other programs share it. */
export const mainChunk = { name: 'main', test: /src\/cli\/main\.entry\.ts$/ };

const ON_USE = 'const onUse = (name, loaded) => new Proxy({}, { get: (_, key) => (loaded ??= require(name))[key] });';
/** What a named import from Node becomes. Each use of it then reads a property. Node has loaded fs and path already. */
const NAMED_IMPORT = /^let (\w+) = require\(("node:(?!fs"|path")[\w/]+")\);$(?!\n\1 = )/gm;

/** Makes that file load each of Node's modules when it is first used. */
export const lazyBuiltins = {
  name: 'lazy-builtins',
  renderChunk: (code, { name }) =>
    name === mainChunk.name ? `${ON_USE}\n${toAscii(code).replace(NAMED_IMPORT, 'let $1 = onUse($2);')}` : null,
};

/** One character beyond ASCII would make V8 hold the whole source at two bytes a character. */
function toAscii(code) {
  return code.replace(/[\u0080-\uffff]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export function writeBytecode() {
  const source = readFileSync(launcher.MAIN);
  // By itself V8 compiles a function only at its first call. The bytecode is taken with the flags as they were.
  setFlagsFromString('--no-lazy');
  const script = launcher.compile(source);
  setFlagsFromString('--lazy');
  writeFileSync(launcher.COMPILED, Buffer.concat([source, script.createCachedData()]));
}
