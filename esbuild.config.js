import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';

const root = import.meta.dirname;

// For a global install from a git URL, npm runs `prepare` without having installed what it needs.
if (!existsSync(`${root}/node_modules/esbuild`)) {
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
const { build } = await import('esbuild');

// A file named <name>.entry.ts is a program of its own, built as dist/<name>.js.
const entryPoints = readdirSync(`${root}/src`, { recursive: true })
  .filter((file) => file.endsWith('.entry.ts'))
  .map((file) => ({ in: `src/${file}`, out: file.split('/').at(-1).replace('.entry.ts', '') }));

rmSync(`${root}/dist`, { recursive: true, force: true });
const { metafile } = await build({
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
  metafile: true,
  logLevel: 'warning',
});

const bundled = new Set(
  Object.keys(metafile.inputs).flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []),
);
const notices = [...bundled].sort().flatMap((dir) =>
  readdirSync(`${root}/${dir}`)
    .filter((name) => /^licen[cs]e/i.test(name))
    .map((name) => `# ${dir.split('node_modules/').at(-1)}\n\n${readFileSync(`${root}/${dir}/${name}`, 'utf8')}`),
);
writeFileSync(`${root}/dist/THIRD-PARTY-LICENSES.txt`, notices.join('\n\n'));
