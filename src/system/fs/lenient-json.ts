import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import { SafeError } from '../errors.ts';

export function parseLeniently(path: string, text: string): unknown {
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [first] = errors;
  if (!first) return value;
  const line = text.slice(0, first.offset).split('\n').length;
  const fault = printParseErrorCode(first.error)
    .replace(/\B[A-Z]/g, ' $&')
    .toLowerCase();
  throw new SafeError('BAD_JSON', `${path} is not valid JSON: ${fault} on line ${line}.`, {
    hint: 'Correct that line.',
  });
}
