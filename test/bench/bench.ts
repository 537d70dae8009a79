// `npm run bench [-- NAME…]` prints the figures of docs/performance.md. It needs Linux, tmux and 3 GB of free disk.
import { cpus } from 'node:os';
import { fetchPinned, VERSIONS } from '../rig/pinned.ts';
import { brief } from './brief.ts';
import { backgroundSessions, idle, print, printedTurn, prompt, resume, turn } from './claude.ts';
import { enable } from './enable.ts';
import { exportCpu, exportMemory } from './export.ts';
import { files } from './files.ts';
import { bulk, echo } from './relay.ts';
import { replicaLongSession, replicaMemory, replicaPrompt, replicaTraffic } from './replica.ts';
import { show } from './show.ts';
import { large, sessions, snapshot, tasks } from './storage.ts';
import { subagents } from './subagents.ts';

const BENCHMARKS = {
  prompt,
  enable,
  resume,
  subagents,
  turn,
  'print-turn': printedTurn,
  print,
  echo,
  bulk,
  snapshot,
  large,
  sessions,
  tasks,
  idle,
  background: backgroundSessions,
  brief,
  'export-cpu': exportCpu,
  'export-memory': exportMemory,
  files,
  'replica-traffic': replicaTraffic,
  'replica-memory': replicaMemory,
  'replica-long': replicaLongSession,
  'replica-prompt': replicaPrompt,
  show,
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS);
const unknown = names.find((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown) {
  console.error(`There is no benchmark "${unknown}". They are: ${Object.keys(BENCHMARKS).join(', ')}.`);
  process.exit(2);
}

await Promise.all(VERSIONS.map(fetchPinned));
console.log(`${cpus().length} cores (${cpus()[0].model}), Node ${process.versions.node}\n`);
console.log('| Measure | Figures | Result | Target | |\n|---|---|---|---|---|');
for (const name of names) await BENCHMARKS[name]();
