#!/usr/bin/env node
// Claude Code waits for this, so it runs dist/main.cjs from the bytecode that the build has left beside it.
const { existsSync, readFileSync } = require('node:fs');
const { join } = require('node:path');
const { Script } = require('node:vm');

const DIST = join(__dirname, '../dist');
const MAIN = join(DIST, 'main.cjs');
/** A copy of the source, and then its bytecode, which is good only for the Node that made it. */
const COMPILED = join(DIST, `main-${process.version}-${process.platform}-${process.arch}.bytecode`);

function compile(source, cachedData) {
  const text = `(function (exports, require, module, __filename, __dirname) {${source}\n})`;
  return new Script(text, { filename: MAIN, cachedData });
}

/** V8 checks its own version and flags, but of the source only the length. */
function bytecodeFor(source) {
  const stored = existsSync(COMPILED) ? readFileSync(COMPILED) : undefined;
  return stored?.subarray(0, source.length).equals(source) ? stored.subarray(source.length) : undefined;
}

function start() {
  const source = readFileSync(MAIN);
  // The files that are loaded later require this one, and must get the same copy.
  const main = Object.assign(new module.constructor(MAIN), { filename: MAIN, paths: module.paths, loaded: true });
  require.cache[MAIN] = main;
  const requireInMain = Object.assign((name) => main.require(name), { resolve: require.resolve });
  compile(source, bytecodeFor(source)).runInThisContext()(main.exports, requireInMain, main, MAIN, DIST);
  main.exports.main(process.argv.slice(2));
}

if (require.main !== module) module.exports = { MAIN, COMPILED, compile, bytecodeFor };
// An install with scripts turned off has not been built.
else if (existsSync(MAIN)) start();
else require('./unbuilt.js');
