// Seeded sessions with facts planted in them, for the tests and the benchmark of the brief.
import fc from 'fast-check';
import { madeUpSession, withFields } from './transcripts.ts';

const LANGUAGES = {
  English: {
    fillers: ['ok', 'continue', 'yes, go on'],
    rule: (name) => `Never edit the ${name} module without asking me.`,
    noise: 'at Object.parse (node_modules/reader/index.js:12:7)\n',
  },
  Japanese: {
    fillers: ['はい', '続けて', 'お願いします'],
    rule: (name) => `${name} モジュールは確認なしに変更しないでください。`,
    noise: '解析中にエラーが発生しました（reader/index.js:12:7）\n',
  },
};

export const LANGUAGE_NAMES = Object.keys(LANGUAGES);
const KINDS = ['request', 'mid-turn', 'answer', 'refusal', 'plan', 'paste'];
/** The short instructions of a session stay within this together. */
const SHORT_TOTAL = 6000;

/** `facts` have the `text` that the user gave, and a `name` in it that occurs nowhere else. */
export function plantedSession({ requests, language = 'English', seed = 1, ...where }) {
  const { fillers, rule, noise } = LANGUAGES[language];
  const session = madeUpSession(where);
  const { talk, append } = session;
  const facts = [];
  const dice = fc.sample(fc.noBias(fc.nat(1e6)), { seed, numRuns: requests });
  const share = Math.min(0.5, 120 / requests);
  for (const [n, die] of dice.entries()) {
    const name = `unit${n}x`;
    const kind = KINDS[facts.length % KINDS.length];
    const text = kind === 'plan' ? `/plans/${name}.md` : rule(name);
    const used = facts.reduce((sum, fact) => sum + (fact.kind === 'paste' ? 0 : fact.text.length), 0);
    const isFact = die / 1e6 < share && used + text.length <= SHORT_TOTAL;
    const paste = noise.repeat(20 + (die % 400));
    if (isFact) facts.push({ kind, name, text });
    if (!isFact) append(talk.user(die % 10 === 0 ? `${n}\n${paste}` : fillers[die % fillers.length]));
    else if (kind === 'request') append(talk.user(text));
    else if (kind === 'paste') append(talk.user(`${paste}${text}\n${paste}`));
    else append(talk.call(name, 'Tool', {}), said(talk, kind, name, text));
    append(talk.reply('Done.'));
    if (n % 50 === 49)
      append(
        talk.boundary({ logicalParentUuid: 'unwritten' }),
        talk.user('Nothing.\nAt all.', { isCompactSummary: true }),
      );
  }
  return { ...session, facts };
}

function said(talk, kind, id, text) {
  if (kind === 'answer') return talk.result(id, 'Answered.', { questions: [], answers: { 'Which?': text } });
  if (kind === 'plan') return talk.result(id, 'Approved.', { isAgent: false, filePath: text });
  if (kind === 'mid-turn')
    return withFields(talk.user(''), {
      type: 'attachment',
      message: undefined,
      attachment: { type: 'queued_command', prompt: text },
    });
  const content = `The user doesn't want to proceed, and the user said:\n${text}`;
  return talk.user([{ type: 'tool_result', tool_use_id: id, is_error: true, content }]);
}
