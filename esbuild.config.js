import { readdirSync, rmSync } from 'node:fs';
import { build } from 'esbuild';

const root = import.meta.dirname;

// A file named <name>.entry.ts is a program of its own, built as dist/<name>.js.
const entryPoints = readdirSync(`${root}/src`, { recursive: true })
  .filter((file) => file.endsWith('.entry.ts'))
  .map((file) => ({ in: `src/${file}`, out: file.split('/').at(-1).replace('.entry.ts', '') }));

rmSync(`${root}/dist`, { recursive: true, force: true });
await build({
  absWorkingDir: root,
  entryPoints,
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  mainFields: ['module', 'main'],
  external: ['node-pty', 'jiti'],
  // Bundled CommonJS packages still call require() for Node's own modules.
  banner: {
    js: "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);",
  },
  logLevel: 'warning',
});
