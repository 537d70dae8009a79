// A made-up session with the mix of records that a long day of work leaves. Its "project" is our own source.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PROJECT_ROOT } from './pinned.ts';
import { madeUpSession, withFields } from './transcripts.ts';

const CALLS_IN_A_TURN = 25;

/** 6,000 calls make about 30 MB. */
export function longSession({ calls, compactions, ...where }) {
  const session = madeUpSession(where);
  const { talk, cwd } = session;
  const names = readdirSync(join(PROJECT_ROOT, 'src'), { recursive: true })
    .filter((name) => name.endsWith('.ts'))
    .sort();
  const sources = names.map((name) => readFileSync(join(PROJECT_ROOT, 'src', name), 'utf8').split('\n'));
  let tokens = 20_000;
  const fromModel = (line) => {
    const { message } = JSON.parse(line);
    tokens += 900;
    const usage = { input_tokens: 10, output_tokens: 200, cache_read_input_tokens: tokens };
    return withFields(line, { message: { ...message, model: 'claude-test-1', usage } });
  };
  const lines = [];
  for (let n = 0; n < calls; n++) {
    const [path, code] = [join(cwd, 'src', names[n % names.length]), sources[n % names.length]];
    if (n % CALLS_IN_A_TURN === 0)
      lines.push(
        talk.user(`Step ${n / CALLS_IN_A_TURN + 1}: tidy ${names[n % names.length]}, and keep the tests green.`),
      );
    const [tool, input, result, recorded] = CALLS[n % CALLS.length]({ n, path, code });
    lines.push(fromModel(talk.call(`t${n}`, tool, input)), talk.result(`t${n}`, result, recorded));
    if (n % 5 === 4)
      lines.push(
        fromModel(
          talk.reply(
            `The change to \`${names[n % names.length]}\` holds.\nIt starts:\n\n\`\`\`ts\n${code.slice(0, 4).join('\n')}\n\`\`\``,
          ),
        ),
      );
    if (Math.floor(((n + 1) * compactions) / calls) > Math.floor((n * compactions) / calls)) {
      const boundary = talk.boundary({
        logicalParentUuid: 'unwritten',
        compactMetadata: { trigger: 'auto', preTokens: tokens },
      });
      lines.push(
        boundary,
        talk.user(`Summary:\n\n1. Files were tidied.\n2. The tests pass.`, { isCompactSummary: true }),
      );
      tokens = 20_000;
    }
  }
  session.append(lines.join(''));
  return session;
}

/** Each gives a tool, its input, its result, and what Claude Code records beside that. */
const CALLS = [
  ({ path, code }) => [
    'Read',
    { file_path: path },
    code.map((line, index) => `${index + 1}\t${line}`).join('\n'),
    { type: 'text', file: { filePath: path, content: code.join('\n') } },
  ],
  ({ path, code }) => {
    const [old, rest] = [code[0], code.slice(1, 4)];
    const structuredPatch = [
      { oldStart: 1, newStart: 1, lines: [`-${old}`, `+${old} // Tidied.`, ...rest.map((line) => ` ${line}`)] },
    ];
    return [
      'Edit',
      { file_path: path, old_string: old, new_string: `${old} // Tidied.` },
      'Updated.',
      { filePath: path, originalFile: code.join('\n'), structuredPatch },
    ];
  },
  ({ n }) => {
    const stdout = Array.from(
      { length: 10 + (n % 20) },
      (_, test) => ` \x1b[32m✓\x1b[39m case ${test} passes \x1b[2m${n % 90} ms\x1b[22m`,
    ).join('\n');
    return [
      'Bash',
      { command: `npm test -- --shard=${n % 7}/7 | tail -n 40`, description: 'Run the tests' },
      stdout,
      { stdout, stderr: '' },
    ];
  },
  ({ path, code }) => [
    'Grep',
    { pattern: 'import', path },
    code.filter((line) => line.includes('import')).join('\n'),
    {},
  ],
];
