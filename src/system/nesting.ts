/** Code that walks a value by recursion, `JSON.stringify` included, overflows the stack at a few thousand levels. */
export const DEEPEST_NESTING = 100;

const TOO_DEEP = `[left out: nested more than ${DEEPEST_NESTING} levels deep]`;

/** Replaces, in place, whatever lies deeper than the limit by a mark that says so. */
export function limitNesting(value: unknown, levelsLeft: number = DEEPEST_NESTING): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (levelsLeft === 0) return TOO_DEEP;
  const fields = value as Record<string, unknown>;
  for (const key of Array.isArray(value) ? value.keys() : Object.keys(fields))
    if (limitNesting(fields[key], levelsLeft - 1) === TOO_DEEP) fields[key] = TOO_DEEP;
  return value;
}

/** Tells from JSON's text alone, since a parser may itself overflow the stack. */
export function isNestedTooDeeply(json: string): boolean {
  let depth = 0;
  for (const [token] of json.matchAll(/"[^"\\\n]*(?:\\.[^"\\\n]*)*"|\/\/.*|[[\]{}]/g)) {
    if (token === '[' || token === '{') depth++;
    if (token === ']' || token === '}') depth--;
    if (depth > DEEPEST_NESTING) return true;
  }
  return false;
}
