import { isObject, parseJson } from '../../system/fs/json-file.ts';

/** What earlier processes of the same -p run have used. */
export type EarlierUse = { usd: number; turns: number };

/** One line of JSON output, with `earlier` added to the result that it holds. Any other line comes back as it is. */
export function addToResult(line: Buffer, earlier: EarlierUse): Buffer {
  const printed = line.includes('"total_cost_usd"') ? parseJson(line.toString()) : undefined;
  // With --verbose, the result is the last of a list.
  const result: unknown = Array.isArray(printed) ? printed.at(-1) : printed;
  if (!isObject(result) || result.type !== 'result') return line;
  if (typeof result.total_cost_usd === 'number') result.total_cost_usd += earlier.usd;
  if (typeof result.num_turns === 'number') result.num_turns += earlier.turns;
  return Buffer.from(`${JSON.stringify(printed)}\n`);
}
