/** As much about a key as decides what it does to an input box. The text itself is never kept. */
export type Key = 'text' | 'paste' | 'enter' | 'newline' | 'backspace' | 'escape' | 'interrupt' | 'click' | 'other';
