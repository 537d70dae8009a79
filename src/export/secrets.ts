// Finds secrets in text, with secretlint's rules and with ours for what those miss.

import { rules } from '@secretlint/secretlint-rule-preset-recommend';
import type { SecretLintRuleContext, SecretLintSourceCode } from '@secretlint/types';

/** The lines of one private key are found one by one, so that the text keeps its shape, and share their `owner`. */
export type Span = { start: number; end: number; owner?: string };

/**
 * Ours replace these. The first is no rule, but lets a comment in the text turn the others off. The AWS rule reports a
 * range that misses the end of the key, the next two take a whole URL, and the last two need a whole file.
 */
const REPLACED = /-(filter-comments|aws|basicauth|database-connection-string|privatekey|gcp)$/;

/** The secret is the first group if there is one, and else the whole match. */
const PATTERNS = [
  /(?<![\w-])eyJ[\w-]{8,}\.[\w-]{3,}\.[\w.-]*[\w-]/dg,
  /(?<![A-Za-z\d])(?:AIza[\w-]{30,}|GOCSPX-[\w-]{20,}|ya29\.[\w.-]{20,}|1\/\/0[\w-]{30,})/dg,
  /(?<![A-Za-z\d])(?:AKIA|ASIA)[A-Z\d]{16}\b/dg,
  /(?:AKIA|ASIA)[A-Z\d]{16}[\s,:"']{1,8}([A-Za-z\d/+]{40})(?![\w/+])/dg,
  // secretlint knows these only at their usual lengths, and not every kind that these providers issue.
  /(?<![A-Za-z\d])(?:sk-(?:ant|proj|or)-[\w-]{20,}|sk-[A-Za-z\d]{32,}|[sr]k_(?:live|test)_[A-Za-z\d]{16,}|whsec_[A-Za-z\d+/]{20,})/dg,
  /(?<![A-Za-z\d])(?:gh[pousr]_[A-Za-z\d]{30,}|github_pat_\w{30,}|AGE-SECRET-KEY-1[A-Z\d]{50,})/dg,
  /:\/\/[^\s:/"'<>]{0,200}:(?![$<{*%]|\d+[?#,])([^\s/"'<>]{1,300})@(?=[\w[])/dg,
  /authorization["']?\s{0,3}[:=,]\s{0,3}["'`]?(?:bearer|basic|token) +([\w.~+/=-]{8,})/dgi,
  /\bcurl\b.{0,300}? (?:-u|--user)[ =]["']?[^\s:"']{1,100}:(?!\$)([^\s"']{3,})/dg,
];

const PRIVATE_KEY = /-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(.{0,20000}?)(?=-----END|\n\n\n|$)/dgs;
/** A line of a key, after what a diff or a listing puts before it. Only the last line can be short. */
const KEY_LINE = /[A-Za-z\d+/]{20,}={0,2}|[A-Za-z\d+/]{2,}={0,2}(?=[\s\d+→"',-]*$)/g;

const PASSWORD = 'pass(?:word|wd|phrase)|[_.-]pass|[_.-]pwd';
const KEY =
  '(?:secret|api|access|private|auth|encryption|signing|account)[_.-]?key(?:_base)?|secret|token|credentials?|_auth';
const VALUE = String.raw`"([^"\n]{1,1000})"|'([^'\n]{1,1000})'|([^\s"'\x60]{1,4000})`;
const ASSIGNMENT = new RegExp(
  String.raw`(?:(${PASSWORD})|${KEY})((?: {0,7}["'])? {0,20}(?::=|=>|=(?!=)|:(?!:))[ \t]{0,20})(?:${VALUE})`,
  'dgi',
);
const FLAG = new RegExp(`--(?:(password)|token|api-key|secret)( )(?!-)(?:${VALUE})`, 'dg');
/** Stands for a secret, or is a word of some programming language. */
const NO_SECRET =
  /^(?:\$[{(A-Za-z_]|[<{[(]|%[\w(]+[%)]|\.\.\.|…|[*x•]{3,}$|(?:true|false|null|nil|none|undefined|str|string|text|any|int|number|bool|boolean|bytes|required|optional|await|new|password|secret|token)\W*$)/i;

const scanWithSecretlint = createScanner();

export function findSecrets(original: string): Span[] {
  // JSON inside a text has "\n" or "\"" right beside a key, which hides it from the rules. Each position stays the same.
  const text = original.replace(/\\+[nrt"']/g, (found) =>
    (/["']$/.test(found) ? found.slice(-1) : '\n').padStart(found.length),
  );
  const spans = scanWithSecretlint(text);
  for (const pattern of PATTERNS) {
    for (const { indices } of text.matchAll(pattern)) {
      const [start = 0, end = 0] = indices?.[1] ?? indices?.[0] ?? [];
      spans.push({ start, end });
    }
  }
  for (const { 1: body = '', indices } of text.matchAll(PRIVATE_KEY))
    spans.push(...linesOfKey(body, indices?.[1]?.[0] ?? 0));
  // A backslash can be part of a password, so assignments are looked for in both forms of the text.
  for (const form of new Set([original, text])) spans.push(...assignedSecrets(form));
  return spans;
}

function linesOfKey(body: string, offset: number): Span[] {
  // A diff puts a plus before each line, which is not part of the key.
  const lines = [...body.matchAll(KEY_LINE)].map(({ 0: line, index }) => ({
    start: offset + index + Number(line.startsWith('+') && body[index - 1] === '\n'),
    end: offset + index + line.length,
  }));
  const owner = lines.map(({ start, end }) => body.slice(start - offset, end - offset).replace(/^\+/, '')).join('');
  return owner.length >= 40 && /\d/.test(owner) ? lines.map((line) => ({ ...line, owner })) : [];
}

function assignedSecrets(text: string): Span[] {
  return [...text.matchAll(ASSIGNMENT), ...text.matchAll(FLAG)].flatMap(
    ({ 1: password, 2: sign = '', 3: double, 4: single, 5: bare, index, indices }) => {
      const quoted = double ?? single;
      const isInUrl = /[?&][\w-]*$/.test(text.slice(Math.max(0, index - 30), index));
      const value = quoted?.trimEnd() ?? bare?.replace(isInUrl ? /[&#].*/ : /\\+[nrt].*|[\\,;)}\]]+$/, '') ?? '';
      const [start = 0] = indices?.[3] ?? indices?.[4] ?? indices?.[5] ?? [];
      if (value.length < 3 || NO_SECRET.test(value)) return [];
      if (quoted === undefined && isCode(value, bare ?? '', sign)) return [];
      // "token" and "secret" name much else, so there the value must look made up.
      const looksMadeUp =
        value.length >= 8 && !/\s/.test(value) && (/\d/.test(value) || value.length >= 20 || sign === '=');
      return password || looksMadeUp ? [{ start, end: start + value.length }] : [];
    },
  );
}

/** Whether an unquoted value is an expression, such as `user.password` or `readToken()`. */
function isCode(value: string, withPunctuation: string, sign: string): boolean {
  if (/^[A-Za-z_$][\w$.]*[([<]|^[A-Za-z_$]+(\??\.[A-Za-z_$]+)+!?$/.test(value)) return true;
  return /^[A-Za-z_]+$/.test(value) && sign !== '=' && (value !== withPunctuation || sign.includes(' ='));
}

/** Calls the rules directly. secretlint's own runner keeps a profile of every call, which outgrows memory in a long session. */
function createScanner(): (text: string) => Span[] {
  let found: Span[] = [];
  const context = {
    sharedOptions: {},
    createTranslator: () => (messageId: string) => ({ message: messageId, messageId, data: undefined }),
    report: ({ range: [start, end] }) => void found.push({ start, end }),
    ignore: () => {},
  } as SecretLintRuleContext;
  const scanners = rules.filter(({ meta }) => !REPLACED.test(meta.id)).map((rule) => rule.create(context, {}));
  return (content) => {
    found = [];
    for (const scanner of scanners) void scanner.file?.({ content, filePath: '', ext: '' } as SecretLintSourceCode);
    return found;
  };
}
