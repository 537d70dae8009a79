import { StringDecoder } from 'node:string_decoder';
import type { Key } from '../claude/screen/keys.ts';

const ESC = '\x1b';
const BEL = '\x07';
const PASTE_END = `${ESC}[201~`;
/** No real report is longer; without a bound, one unfinished sequence would swallow every later key. */
const LONGEST_SEQUENCE = 4096;

const CONTROL_SEQUENCE = new RegExp(`^${ESC}\\[([0-?]*)[ -/]*([@-~])`);
const UNFINISHED = new RegExp(`^${ESC}(\\[[0-?]*[ -/]*|O|[\\]P_][^${BEL}]*)$`);
const STRING_REPORT = new RegExp(`^${ESC}[\\]P_].*?(${BEL}|${ESC}\\\\)`, 's');

const CONTROL_KEYS: Record<string, Key> = {
  '\r': 'enter',
  '\n': 'newline',
  '\x7f': 'backspace',
  '\b': 'backspace',
  '\x03': 'interrupt',
  [ESC]: 'escape',
};

/** Turns what a terminal sends into keys, leaving out its reports. Survives a chunk that ends in mid-sequence. */
export function createKeyDecoder(): (bytes: Buffer) => Key[] {
  const utf8 = new StringDecoder('utf8');
  let pending = '';
  let isPasting = false;

  return (bytes) => {
    const keys: Key[] = [];
    pending += utf8.write(bytes);
    while (pending) {
      if (isPasting) {
        const end = pending.indexOf(PASTE_END);
        isPasting = end === -1;
        pending = pending.slice(isPasting ? -PASTE_END.length : end + PASTE_END.length);
        if (isPasting) break;
      } else {
        const token = nextToken(pending);
        if (!token) break;
        pending = pending.slice(token.length);
        if (token.key) keys.push(token.key);
        isPasting = token.key === 'paste';
      }
    }
    return keys;
  };
}

function nextToken(text: string): { length: number; key: Key | undefined } | undefined {
  if (!text.startsWith(ESC) || text === ESC || text[1] === ESC) {
    const character = String.fromCodePoint(text.codePointAt(0) ?? 0);
    return { length: character.length, key: plainKey(character) };
  }
  const [sequence, parameters = '', final = ''] = CONTROL_SEQUENCE.exec(text) ?? [];
  if (sequence) return { length: sequence.length, key: sequenceKey(parameters, final) };
  const [report] = STRING_REPORT.exec(text) ?? [];
  if (report) return { length: report.length, key: undefined };
  if (text.length < LONGEST_SEQUENCE && UNFINISHED.test(text)) return undefined;
  return { length: text[1] === 'O' ? 3 : 2, key: text[1] === '\r' ? 'newline' : 'other' };
}

function plainKey(character: string): Key {
  return CONTROL_KEYS[character] ?? (character < ' ' ? 'other' : 'text');
}

function sequenceKey(parameters: string, final: string): Key | undefined {
  if (parameters.startsWith('<')) return final === 'M' && /^<[012];/.test(parameters) ? 'click' : undefined;
  // Answers to queries, and changes of focus.
  if (/^[?>=]/.test(parameters) || 'IORcnty'.includes(final)) return undefined;
  const [first, second, third] = parameters.split(';');
  if (final === 'Z') return 'back-tab';
  if (final === 'u') return modifiedKey(first, second);
  if (final === '~' && first === '27') return modifiedKey(third, second);
  return final === '~' && first === '200' ? 'paste' : 'other';
}

const SHIFT = 1;
const CONTROL = 4;
const LOCKS = 64 | 128;

/** A key in the kitty protocol or in xterm's modifyOtherKeys. */
function modifiedKey(codeField = '', modifierField = '1'): Key | undefined {
  const [modifier = 1, eventType] = modifierField.split(':').map(Number);
  if (eventType === 3) return undefined;
  const held = (Math.max(modifier, 1) - 1) & ~LOCKS;
  const code = Number.parseInt(codeField, 10);
  if (code === 13) return held === 0 ? 'enter' : 'newline';
  if (code === 9 && held === SHIFT) return 'back-tab';
  if (code === 99 && held === CONTROL) return 'interrupt';
  // Keys with no character of their own are numbered from the private use area on.
  return (held & ~SHIFT) === 0 && code < 0xe000 ? plainKey(String.fromCharCode(code)) : 'other';
}
