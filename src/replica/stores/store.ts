export type StoredObject = { key: string; bytes: number; modifiedAt: number };

/** A place for objects. A key is relative to the replica's URL and has the form `FOLDER/NAME`. */
export type Store = {
  /** Every object whose key starts with `prefix`. */
  list(prefix: string): Promise<StoredObject[]>;
  /** Undefined if there is no such object. */
  get(key: string): Promise<Uint8Array | undefined>;
  /** The object appears whole or not at all. */
  put(key: string, bytes: Uint8Array): Promise<void>;
  remove(key: string): Promise<void>;
};

/** Enough requests to hide a distant store's latency. */
export const REQUESTS_AT_ONCE = 16;
