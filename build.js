import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename } from 'node:path';
import { listBundled } from './scripts/list-bundled.js';
import { lazyBuiltins, mainChunk, writeBytecode } from './scripts/quick-start.js';

const root = import.meta.dirname;

// For a global install from a git URL, npm runs `prepare` without having installed what it needs.
if (!existsSync(`${root}/node_modules/rolldown`)) {
  const flags = [
    '--global=false',
    '--location=project',
    `--prefix=${root}`,
    '--include=dev',
    '--ignore-scripts',
    '--no-audit',
    '--no-fund',
  ];
  execFileSync('npm', ['ci', ...flags], { cwd: root, stdio: ['ignore', 2, 2] });
}
const { build } = await import('rolldown');

// A file named <name>.entry.ts is a program of its own, built as dist/<name>.cjs.
const programs = readdirSync(`${root}/src`, { recursive: true })
  .filter((file) => file.endsWith('.entry.ts'))
  .map((file) => [basename(file, '.entry.ts'), `src/${file}`]);

// A session loads these libraries on first use, which may be after an upgrade, so their chunks keep their names.
function chunkFileNames({ facadeModuleId }) {
  const library = /\/node_modules\/(execa|tinyglobby)\//.exec(facadeModuleId ?? '')?.[1];
  return `chunks/${library ?? '[name]-[hash]'}.cjs`;
}

// One graph, split where the source says import(). As CommonJS, which Node starts much sooner than modules.
const { output: outputs } = await build({
  cwd: root,
  input: Object.fromEntries(programs),
  platform: 'node',
  external: ['node-pty', 'jiti'],
  // yargs lays out its help with cliui, whose ES module cuts lines in the middle of a word.
  resolve: { mainFields: ['module', 'main'], alias: { cliui: createRequire(import.meta.url).resolve('cliui') } },
  transform: { target: 'node20.19' },
  plugins: [lazyBuiltins],
  preserveEntrySignatures: 'allow-extension',
  output: {
    dir: `${root}/dist`,
    cleanDir: true,
    format: 'cjs',
    entryFileNames: '[name].cjs',
    chunkFileNames,
    codeSplitting: { groups: [mainChunk] },
    comments: false,
  },
});
writeBytecode();

// The module that runs inside Claude Code, with and without the events that only newer releases know.
for (const [name, hasNewerEvents] of Object.entries({ module: true, 'module-basic': false })) {
  const { output } = await build({
    cwd: root,
    input: 'src/module/register.ts',
    transform: { define: { HAS_NEWER_EVENTS: String(hasNewerEvents) } },
    output: { file: `${root}/dist/${name}.js`, format: 'esm', comments: false },
  });
  outputs.push(...output);
}

listBundled(
  outputs.flatMap((chunk) => chunk.moduleIds ?? []),
  `${root}/dist`,
);
