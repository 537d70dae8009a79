// A conversation as what a reader sees, in order. Both formats are written from these items.

import type { Words } from '../system/text/cut.ts';

/**
 * A stretch of text, and how to show it. `output` may have colour codes, `prose` is Markdown, a `patch` is the hunks of
 * a unified diff, a `listing` is a file with line numbers, and `todos` has a line for each to-do.
 */
export type Part = Words & {
  form: 'typed' | 'prose' | 'output' | 'code' | 'patch' | 'listing' | 'todos';
  /** The record that has it whole, as `show --at` takes it. */
  ref: string;
  /** Of code: a language's name, or a file's. */
  language?: string;
};

/** `base64` is absent if the image is left out. */
export type Image = { mediaType: string; bytes: number; base64?: string };

export type Block = {
  kind: 'user' | 'reply' | 'error' | 'hook' | 'note' | 'compaction' | 'folded' | 'call';
  /** The target of links to it. */
  ref: string;
  at: string | undefined;
  /** Who speaks, or what it is. For a call, the tool. */
  label: string;
  /** What it is about, for its heading. For a reply, the model. */
  subject?: string;
  /** The file that a call is about. */
  path?: string;
  parts: Part[];
  images?: Image[];
  /** Of a call that did not simply succeed. */
  outcome?: 'failed' | 'no result';
  /** Whether it is unfolded at first. */
  isOpen?: boolean;
  /** Further targets of links. */
  anchors?: string[];
  changedFile?: string;
};

/** All from an `open` up to its `close` is folded away. */
export type Item =
  Block | { kind: 'open'; what: 'branch' | 'subagent'; title: string; anchor?: string } | { kind: 'close' };

export const SUMMARY = 'The summary';
export const BRIEF = 'The brief';

export function isBlock(item: Item): item is Block {
  return item.kind !== 'open' && item.kind !== 'close';
}

/** Takes the place of a record that made our code throw, so that the rest of the export is still written. */
export function failureBlock({ ref, at }: Pick<Block, 'ref' | 'at'>, reason: string): Block {
  return { kind: 'note', ref, at, label: `Record ${ref} could not be shown. ${reason}`, parts: [] };
}
