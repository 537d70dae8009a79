const QUOTE = 0x22;
const BACKSLASH = 0x5c;
/** Far more than any prompt or report; only images and dumps are longer. */
const LONGEST_STRING = 1024 * 1024;
const KEPT_BYTES = 32 * 1024;

/** A JSON line with the middle of each huge string left out, so that a 13 MB screenshot need not be decoded to be skipped. */
export function abridge(line: Buffer): Buffer {
  if (line.length <= LONGEST_STRING) return line;
  const pieces: Buffer[] = [];
  let copied = 0;
  for (let open = line.indexOf(QUOTE); open !== -1; ) {
    const close = closingQuote(line, open);
    if (close === -1) break;
    if (close - open > LONGEST_STRING) {
      pieces.push(line.subarray(copied, safeCut(line, open + KEPT_BYTES, open + 1)));
      const resumed = safeCut(line, close - KEPT_BYTES, open);
      copied = resumed > close - 2 * KEPT_BYTES ? resumed : close;
    }
    open = line.indexOf(QUOTE, close + 1);
  }
  return Buffer.concat([...pieces, line.subarray(copied)]);
}

function closingQuote(line: Buffer, open: number): number {
  for (let at = line.indexOf(QUOTE, open + 1); at !== -1; at = line.indexOf(QUOTE, at + 1)) {
    let backslashes = 0;
    while (line[at - 1 - backslashes] === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return -1;
}

/** The last place up to `wanted` that cannot lie inside an escape, the longest of which is \uXXXX. */
function safeCut(line: Buffer, wanted: number, start: number): number {
  let cut = wanted;
  while (cut > start && line.subarray(Math.max(start, cut - 5), cut).includes(BACKSLASH)) cut--;
  return cut;
}
