import { setTimeout as sleep } from 'node:timers/promises';
import type { Keyboard } from '../../claude/screen/keys.ts';
import type { Driver } from '../../feature/live.ts';
import { SafeError } from '../../system/errors.ts';
import { printable } from '../../system/text/plain.ts';
import { withTimeout } from '../../system/time.ts';

/** While Claude Code works, even on a user's slow Stop hook, its spinner keeps drawing. */
const QUIET_MS = 500;
const ECHO_MS = 5000;
/** An Enter that follows text more closely than this counts as part of a paste. */
const PASTE_GAP_MS = 250;
const BACKSPACE = '\x7f';

/** Types into the pty, for versions without the module. `mayType` says that the box is free and no turn is running. */
export function createTypingDriver(keyboard: Keyboard, mayType: () => boolean): Driver {
  let lastActivity = 0;
  const noteActivity = (): void => {
    lastActivity = performance.now();
  };
  keyboard.onOutput(noteActivity);
  keyboard.onKey(noteActivity);

  return {
    async attempt(input, signal) {
      if (!mayType() || performance.now() - lastActivity < QUIET_MS) return 'busy';
      // The space closes the menu of commands, whose first entry Enter would otherwise pick.
      const line = 'command' in input ? `/${input.command} ` : input.prompt;
      return keyboard.takeOver(async (type) => {
        // The echo proves that the text went to the input box, and not to a dialog that Enter would approve.
        const isEchoed = await echoOf(line, keyboard, () => type(line));
        await sleep(PASTE_GAP_MS);
        if (isEchoed && mayType() && !signal.aborted) {
          type('\r');
          await sleep(PASTE_GAP_MS);
          return 'done';
        }
        type(BACKSPACE.repeat(line.length));
        await sleep(PASTE_GAP_MS);
        if (isEchoed) return 'busy';
        throw new SafeError('ORDER_FAILED', "Claude Code's input box did not take the text.");
      });
    },
  };
}

async function echoOf(line: string, keyboard: Keyboard, type: () => void): Promise<boolean> {
  const squeeze = (text: string): string => printable(text).replace(/\s+/g, '');
  let output = '';
  let stopWatching = (): void => {};
  const echoed = new Promise<true>((resolve) => {
    stopWatching = keyboard.onOutput((bytes) => {
      output += bytes.toString('latin1');
      if (resembles(squeeze(output), squeeze(line))) resolve(true);
    });
  });
  type();
  const isEchoed = await withTimeout(ECHO_MS, echoed);
  stopWatching();
  return isEchoed ?? false;
}

/** Claude Code redraws only the cells that change, so letters that its placeholder text had in place are not sent. */
function resembles(output: string, line: string): boolean {
  const pairs = Array.from({ length: line.length - 1 }, (_, index) => line.slice(index, index + 2));
  return pairs.filter((pair) => output.includes(pair)).length >= pairs.length * 0.7;
}
