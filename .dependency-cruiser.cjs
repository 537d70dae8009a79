/** These act on what Claude Code does. They share a row, so none can import another. */
const FEATURES = ['compaction', 'handoff', 'keep-going', 'mirroring', 'replica', 'subagents', 'tasks', 'worktree'];

/** The folders of src/. Each may import only from the rows below its own. */
const ROWS = [
  ['cli'],
  ['launch'],
  ['supervisor', 'mcp', 'export'],
  ['live', 'module'],
  ['retention', 'enable'],
  FEATURES,
  ['feature', 'transcripts', 'reports', 'registry'],
  ['protocol'],
  ['terminal', 'settings', 'store'],
  ['claude'],
  ['system'],
];

const inFolders = (names) => `^src/(${names.join('|')})/`;

const layers = ROWS.flatMap((row, index) =>
  row.map((folder) => ({
    name: `layer-${folder}`,
    from: { path: inFolders([folder]) },
    to: { path: '^src/', pathNot: inFolders([folder, ...ROWS.slice(index + 1).flat()]) },
  })),
);

module.exports = {
  forbidden: [
    ...layers,
    { name: 'folder-has-a-row', from: { path: '^src/', pathNot: inFolders(ROWS.flat()) }, to: {} },
    {
      name: 'hooks-and-keys-stay-in-live',
      from: { pathNot: inFolders(['live', 'terminal', 'claude']) },
      to: { path: '^src/claude/(hooks/events|screen/)' },
    },
    {
      name: 'features-have-no-terminal',
      from: { path: inFolders([...FEATURES, 'feature']) },
      to: { path: '^src/terminal/' },
    },
    { name: 'pty-stays-in-terminal', from: { pathNot: '^src/terminal/' }, to: { path: 'node-pty' } },
    {
      // Whatever runs beside Claude Code reaches these libraries only through the replica's own process.
      name: 'replica-libraries-stay-in-their-process',
      from: { path: '^src/(launch|supervisor|mcp|retention)/' },
      to: { path: '^src/replica/(keys|stores/s3)', reachable: true },
    },
    {
      name: 'module-has-no-node',
      from: { path: '^src/module/' },
      to: { dependencyTypes: ['core', 'npm', 'npm-dev'] },
    },
    {
      name: 'records-stay-in-claude',
      from: { pathNot: '^src/claude/' },
      to: { path: '^src/claude/transcript/records' },
    },
  ].map((rule) => ({ severity: 'error', ...rule })),
  options: { parser: 'swc', doNotFollow: { path: 'node_modules' } },
};
