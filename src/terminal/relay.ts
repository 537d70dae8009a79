import { sendSignal } from '../system/process/identity.ts';
import { type Child, forwardSignals, type Keyboard, type OutputTap, type Program } from './child.ts';
import { prepareJob } from './job.ts';
import { openPty, type Pty } from './pty.ts';
import { flushStdout, openScreen, type Screen, screenSize } from './screen.ts';

/** Lets the child's last words before a stop ("suspended") arrive, and our own stop take effect. */
const SUSPEND_SETTLE_MS = 20;

/** Runs the program in a pty and relays it to our own terminal, byte for byte. */
export function startInPty(program: Program, scratchDir: string, tap?: OutputTap): Child {
  const job = prepareJob(program, scratchDir);
  const watchers = new Set<(bytes: Buffer) => void>(tap ? [tap.output] : []);
  const pty = openPty(job.leader, screenSize(), (latin1) => {
    if (!screen.write(latin1)) pty.pause();
    const bytes = Buffer.from(latin1, 'latin1');
    for (const watch of watchers) watch(bytes);
  });
  const screen = openScreen();
  screen.enterRawMode();
  process.stdout.on('drain', pty.resume).on('error', pty.resume);
  tap?.resize(screenSize());
  process.stdout.on('resize', () => {
    pty.resize(screenSize());
    tap?.resize(screenSize());
  });

  let isRunning = true;
  const pid = job.pid(pty.exited);
  const signalJob = (signal: NodeJS.Signals, sign = 1): void => {
    void pid.then((known) => isRunning && known && sendSignal(sign * known, signal));
  };
  forwardSignals(signalJob);
  const stopJobControl = followJobControl({
    pty,
    screen,
    takeStop: job.takeStop,
    stopJob: () => signalJob('SIGTSTP', -1),
  });
  const keys = relayKeys(pty);

  const exited = pty.exited.then(async (exit) => {
    isRunning = false;
    stopJobControl();
    process.stdin.pause();
    await screen.close();
    return job.exitOf(exit);
  });
  const onOutput: Keyboard['onOutput'] = (listener) => {
    watchers.add(listener);
    return () => watchers.delete(listener);
  };
  return { pid, exited, keyboard: { ...keys, onOutput } };
}

function relayKeys(pty: Pty): Omit<Keyboard, 'onOutput'> {
  const { stdin } = process;
  const listeners: ((bytes: Buffer) => void)[] = [];
  let holds = 0;

  async function holdKeys<T>(work: Promise<T>): Promise<T> {
    holds++;
    stdin.pause();
    try {
      return await work;
    } finally {
      if (--holds === 0) stdin.resume();
    }
  }

  stdin.on('data', (bytes: Buffer) => {
    void holdKeys(pty.write(bytes));
    for (const listener of listeners) listener(bytes);
  });
  return {
    onKeys: (listener) => listeners.push(listener),
    takeOver: (work) => holdKeys(work((text) => void pty.write(Buffer.from(text)))),
  };
}

type JobControl = { pty: Pty; screen: Screen; takeStop(): boolean; stopJob(): void };

/** Stops when the child stops, so that the user's shell gets the terminal back, and goes on after `fg`. */
function followJobControl({ pty, screen, takeStop, stopJob }: JobControl): () => void {
  const settle = (): Promise<void> => new Promise((resolve) => setTimeout(resolve, SUSPEND_SETTLE_MS));

  // The shell resets the terminal whenever we stop, and the window may have changed meanwhile.
  function retakeTerminal(): void {
    screen.leaveRawMode();
    screen.enterRawMode();
    process.emit('SIGWINCH', 'SIGWINCH');
  }

  async function suspend(): Promise<void> {
    await settle();
    await flushStdout();
    screen.leaveRawMode();
    process.off('SIGTSTP', stopJob).off('SIGCONT', retakeTerminal);
    // The whole group, as the terminal would do: a launcher such as npm stands between the shell and us.
    process.kill(0, 'SIGTSTP');
    await settle();
    process.on('SIGTSTP', stopJob).on('SIGCONT', retakeTerminal);
    retakeTerminal();
    sendSignal(pty.pid, 'SIGCONT');
  }

  const onChildChange = (): void => {
    if (takeStop()) void suspend();
  };
  process.on('SIGCHLD', onChildChange).on('SIGTSTP', stopJob).on('SIGCONT', retakeTerminal);
  return () => process.off('SIGCHLD', onChildChange).off('SIGTSTP', stopJob).off('SIGCONT', retakeTerminal);
}
