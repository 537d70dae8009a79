// What an earlier release put into a replica must open in every later one. Never write this sample again.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { listHoldings } from '../../src/replica/catalog.ts';
import { openReplica } from '../../src/replica/replica.ts';
import { verifyTranscript } from '../../src/transcripts/verify.ts';
import { PROJECT_ROOT } from '../rig/pinned.ts';
import { machine } from './rig.ts';

const SAMPLE = join(PROJECT_ROOT, 'test/fixtures/replica-format-1');

test('the sample replica of format 1 is listed and pulled whole', async () => {
  const replica = await openReplica({ url: `file://${SAMPLE}/store`, identityFile: join(SAMPLE, 'sample-key.txt') });
  const holdings = await listHoldings(replica, true);
  expect(holdings).toMatchObject([{ title: 'the start', segments: 4, problem: null }]);
  const reader = machine(replica, { id: holdings[0].sessionId });
  expect(await reader.pull()).toMatchObject({ outcome: 'fetched', problem: null });
  expect(reader.saved()).toBe(readFileSync(join(SAMPLE, 'transcript.jsonl'), 'utf8'));
  expect(reader.contents()['transcript/side/tool-results/binary.bin']).toBe('//4A');
  expect((await verifyTranscript(reader.folder)).problems).toEqual([]);
});
