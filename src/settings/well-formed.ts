// Loading the validator would hold up Claude Code's start by a tenth, and most settings files have no need of it.
import schema from '../../config/config.schema.json' with { type: 'json' };
import { isObject } from '../system/fs/json-file.ts';
import type { Settings } from './schema.ts';

type Rule = Record<string, unknown>;

const RULES: Record<string, Rule> = schema.properties;

/** Whether the validator would take these values just as they are. False says nothing: it then has to be asked. */
export function isWellFormed(values: unknown): values is Partial<Settings> {
  return (
    isObject(values) &&
    Object.entries(values).every(
      ([key, value]) => key !== '$schema' && Object.hasOwn(RULES, key) && fits(value, RULES[key]),
    )
  );
}

function fits(value: unknown, rule: unknown): boolean {
  // The validator expands variables, and trims some values.
  if (typeof value === 'string' && (value.includes('$') || value !== value.trim())) return false;
  return isObject(rule) && Object.entries(rule).every(([keyword, wanted]) => meets(value, keyword, wanted));
}

function meets(value: unknown, keyword: string, wanted: unknown): boolean {
  switch (keyword) {
    case 'description':
    case 'default':
      return true;
    case 'type':
      return wanted === (Array.isArray(value) ? 'array' : typeof value);
    case 'const':
      return value === wanted;
    case 'enum':
      return Array.isArray(wanted) && wanted.includes(value);
    case 'minimum':
      return Number(value) >= Number(wanted);
    case 'maximum':
      return Number(value) <= Number(wanted);
    case 'minLength':
      return String(value).length >= Number(wanted);
    case 'pattern':
      return new RegExp(String(wanted)).test(String(value));
    case 'items':
      return Array.isArray(value) && value.every((item) => fits(item, wanted));
    case 'anyOf':
      return Array.isArray(wanted) && wanted.some((rule) => fits(value, rule));
    default:
      return false;
  }
}
