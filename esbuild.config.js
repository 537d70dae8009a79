import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';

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
const programs = readdirSync(`${root}/src`, { recursive: true })
  .filter((file) => file.endsWith('.entry.ts'))
  .map((file) => ({ in: `src/${file}`, out: basename(file, '.entry.ts') }));

const shared = {
  absWorkingDir: root,
  outdir: 'dist',
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  mainFields: ['module', 'main'],
  external: ['node-pty', 'jiti'],
  metafile: true,
  logLevel: 'warning',
};

rmSync(`${root}/dist`, { recursive: true, force: true });

// Claude Code waits for the launcher, so that is one small CommonJS file, which Node starts much sooner than modules.
// What it loads with import() is left for the second build. The two therefore share no state and no class.
const deferred = new Map();
const deferImports = {
  name: 'defer-imports',
  setup({ onResolve }) {
    onResolve({ filter: /^\./ }, ({ kind, path, resolveDir }) => {
      if (kind !== 'dynamic-import') return;
      const name = basename(path, '.ts');
      deferred.set(name, { in: join(resolveDir, path), out: name });
      return { path: `./${name}.js`, external: true };
    });
  },
};
const launcher = await build({
  ...shared,
  entryPoints: ['src/cli/main.ts'],
  format: 'cjs',
  minifyWhitespace: true,
  outExtension: { '.js': '.cjs' },
  define: { 'import.meta.dirname': '__dirname' },
  plugins: [deferImports],
});

// yargs lays out its help on every run. Ours is ASCII, so it need not measure graphemes, which takes 30 ms.
const plainHelpWidths = {
  name: 'plain-help-widths',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^string-width$/ }, ({ importer, path }) =>
      importer.startsWith(join(root, 'src')) ? undefined : { path, namespace: 'plain' },
    );
    onLoad({ filter: /./, namespace: 'plain' }, () => ({ contents: 'export default (text) => text.length;' }));
  },
};
const PRELUDE = [
  // Bundled CommonJS packages still call require() for Node's own modules.
  "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);",
  // Two packages make a segmenter as they load, which takes 20 ms, and seldom use it.
  'class __LazySegmenter { segment(text) { return /^[ -~]*$/.test(text) ? [...text].map((segment) => ({ segment })) : (this.real ??= new Intl.Segmenter()).segment(text); } }',
];
const rest = await build({
  ...shared,
  entryPoints: [...programs, ...deferred.values()],
  format: 'esm',
  splitting: true,
  banner: { js: PRELUDE.join('\n') },
  define: { 'Intl.Segmenter': '__LazySegmenter' },
  plugins: [plainHelpWidths],
});

const inputs = Object.keys({ ...launcher.metafile.inputs, ...rest.metafile.inputs });
const bundled = new Set(inputs.flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []));
const notices = [...bundled].sort().flatMap((dir) =>
  readdirSync(`${root}/${dir}`)
    .filter((name) => /^licen[cs]e/i.test(name))
    .map((name) => `# ${dir.split('node_modules/').at(-1)}\n\n${readFileSync(`${root}/${dir}/${name}`, 'utf8')}`),
);
writeFileSync(`${root}/dist/THIRD-PARTY-LICENSES.txt`, notices.join('\n\n'));
