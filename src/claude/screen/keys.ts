/** As much about a key as decides what it does to an input box. The text itself is never kept. */
export type Key =
  'text' | 'paste' | 'enter' | 'newline' | 'backspace' | 'escape' | 'interrupt' | 'click' | 'back-tab' | 'other';

/** The user's side of a pty, for code that watches keys or types. */
export type Keyboard = {
  onKey(listener: (key: Key) => void): void;
  /** Returns the function that removes the listener. */
  onOutput(listener: (bytes: Buffer) => void): () => void;
  /** Runs `work`, holding back the user's keys until it is done so that they cannot mix with what it types. */
  takeOver<T>(work: (type: (text: string) => void) => Promise<T>): Promise<T>;
};
