// On transcripts that record.ts made with real Claude Code.
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { briefOf } from '../../src/handoff/saved-brief.ts';
import { speakersOf, unaccountedIn } from '../rig/accounting.ts';
import { readText } from '../rig/desk.ts';
import { VERSIONS } from '../rig/pinned.ts';
import { bothFormats, exported, sessionOf } from './rig.ts';

const SAID = [
  ['mend the cart', 'user'],
  ['never touch prod', 'user'],
  ['echo my-own-', 'user command'],
  ['/compact KEEP THIS', 'user command'],
  ['now ship it', 'user'],
  ['wait for the review', 'user, queued and not delivered'],
];

describe.each(VERSIONS)('a transcript of %s', (version) => {
  const recorded = () =>
    sessionOf(() => [readText(join(import.meta.dirname, `../fixtures/transcripts/${version}.jsonl`))]);

  it('has every word in both formats, but for what a named rule covers', async () => {
    const session = recorded();
    for (const text of await bothFormats(session)) {
      expect(unaccountedIn(session.path, text)).toEqual([]);
      expect(unaccountedIn(session.path, text.replaceAll('prod', ''))).not.toEqual([]);
      expect(text).not.toMatch(/Rewound|no result|could not be/);
    }
  });

  it('reads in the order in which it happened', async () => {
    expect(await exported(recorded())).toMatch(
      /## User.*mend the cart.*touch cart.*User, in a dialog.*never touch prod.*Too early.*A Stop hook sent the agent back.*more.*Mended.*User ran.*!echo my-own.*my-own-42.*## Compaction 1.*KEEP THIS.*now ship it.*not delivered.*wait for the review/s,
    );
  });

  it("gives each of the user's words to search and to the brief, once", async () => {
    const { folder, cwd } = recorded();
    const brief = await briefOf(folder, { settings: { markers: [] }, cwd, limit: 9500 });
    for (const [words, speaker] of SAID) {
      expect(
        (await speakersOf(words, [folder])).filter((each) => each.startsWith('user')),
        words,
      ).toEqual([speaker]);
      expect(brief.split(words), words).toHaveLength(2);
    }
    expect(brief).toContain(`yes (in answer to the agent's "Shall I go on?")`);
    expect(brief).not.toContain('forbidden');
  });
});
