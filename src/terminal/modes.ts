const ESC = '\x1b';
const CURSOR = 25;
const WRAP = 7;
const ON_BY_DEFAULT = new Set([CURSOR, WRAP]);
const ALTERNATE_SCREENS = new Set([47, 1047, 1049]);
/** Cursor keys, mouse and focus reports, bracketed paste, synchronised output, theme and size reports. */
const OFF_BY_DEFAULT = new Set([...ALTERNATE_SCREENS, 1, 1000, 1002, 1003, 1004, 1006, 1016, 2004, 2026, 2031, 2048]);

/** A private mode, a push or pop of the kitty keyboard protocol, or xterm's modifyOtherKeys. */
const MODE_CHANGE = new RegExp(`${ESC}\\[([?<>])([\\d;]{0,64})([hlum])`, 'g');
const UNFINISHED = new RegExp(`^${ESC}(\\[([?<>][\\d;]{0,64})?)?$`);

export type ModeTracker = { scan(output: string): void; undo(): string; replay(): string };

/** Follows the modes that a program switches, so that after a crash we undo those and after a clean exit add nothing. */
export function createModeTracker(onChange: (undo: string) => void): ModeTracker {
  const switched = new Set<number>();
  // The main screen and the alternate one each have their own keyboard stack.
  const keyboards = { main: [] as number[], alternate: [] as number[] };
  let modifiesOtherKeys = 0;
  let carried = '';
  let reported = '';

  function apply(prefix: string, numbers: number[], final: string): void {
    const [first = 0, second = 0] = numbers;
    const screen = [...ALTERNATE_SCREENS].some((mode) => switched.has(mode)) ? 'alternate' : 'main';
    if (prefix === '>' && final === 'u') keyboards[screen].push(first);
    else if (prefix === '<' && final === 'u') keyboards[screen].splice(-(first || 1));
    else if (prefix === '>' && final === 'm' && first === 4) modifiesOtherKeys = second;
    else if (prefix === '?' && (final === 'h' || final === 'l')) {
      for (const mode of numbers) {
        if ((final === 'h' ? OFF_BY_DEFAULT : ON_BY_DEFAULT).has(mode)) switched.add(mode);
        else switched.delete(mode);
      }
    }
  }

  function undo(): string {
    const pop = (depth: number): string => (depth > 0 ? `${ESC}[<${depth}u` : '');
    const modes = [...switched].map((mode) => `${ESC}[?${mode}${ON_BY_DEFAULT.has(mode) ? 'h' : 'l'}`).join('');
    const isAlternate = [...ALTERNATE_SCREENS].some((mode) => switched.has(mode));
    const all =
      pop(isAlternate ? keyboards.alternate.length : 0) +
      modes +
      pop(keyboards.main.length) +
      (modifiesOtherKeys ? `${ESC}[>4m` : '');
    return all && `${all}${ESC}[0m`;
  }

  /** What brings a new terminal to the same modes. */
  function replay(): string {
    const push = (stack: number[]): string => stack.map((flags) => `${ESC}[>${flags}u`).join('');
    const modes = [...switched].map((mode) => `${ESC}[?${mode}${ON_BY_DEFAULT.has(mode) ? 'l' : 'h'}`).join('');
    const isAlternate = [...ALTERNATE_SCREENS].some((mode) => switched.has(mode));
    return (
      push(keyboards.main) +
      modes +
      push(isAlternate ? keyboards.alternate : []) +
      (modifiesOtherKeys ? `${ESC}[>4;${modifiesOtherKeys}m` : '')
    );
  }

  function scan(output: string): void {
    const text = carried + output;
    const lastEscape = text.lastIndexOf(ESC);
    if (lastEscape === -1) return;
    for (const [, prefix = '', numbers = '', final = ''] of text.matchAll(MODE_CHANGE)) {
      apply(prefix, numbers.split(';').map(Number), final);
    }
    carried = UNFINISHED.test(text.slice(lastEscape)) ? text.slice(lastEscape) : '';
    const current = undo();
    if (current !== reported) onChange(current);
    reported = current;
  }

  return { scan, undo, replay };
}
