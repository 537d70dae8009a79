/** A failure that a person can act on: `message` names the cause and `hint` the cure. */
export class SafeError extends Error {
  override readonly name = 'SafeError';
  readonly code: string;
  readonly hint: string | undefined;

  constructor(code: string, message: string, options: { hint?: string; cause?: unknown } = {}) {
    super(message, { cause: options.cause });
    this.code = code;
    this.hint = options.hint;
  }
}

export function usageError(message: string, hint: string): SafeError {
  return new SafeError('USAGE', message, { hint });
}

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && 'code' in error && codes.includes(String(error.code));
}

/** Resolves to `undefined` if `operation` fails with one of these codes, and rethrows every other failure. */
export async function ignoring<T>(codes: string[], operation: Promise<T>): Promise<T | undefined> {
  try {
    return await operation;
  } catch (error) {
    if (hasCode(error, ...codes)) return undefined;
    throw error;
  }
}

export function ignoringSync<T>(codes: string[], operation: () => T): T | undefined {
  try {
    return operation();
  } catch (error) {
    if (hasCode(error, ...codes)) return undefined;
    throw error;
  }
}

const MISSING = ['ENOENT', 'ENOTDIR'];

/** Resolves to `undefined` when the path is not there. */
export function ifExists<T>(operation: Promise<T>): Promise<T | undefined> {
  return ignoring(MISSING, operation);
}

/** For a search through many folders, where one that belongs to someone else must hide no other. */
export function ifReadable<T>(operation: Promise<T>): Promise<T | undefined> {
  return ignoring([...MISSING, 'EACCES', 'EPERM'], operation);
}

export function ifExistsSync<T>(operation: () => T): T | undefined {
  return ignoringSync(MISSING, operation);
}

const SYSTEM_FAULTS: Record<string, [cause: string, cure: string]> = {
  ENOSPC: ['The disk is full', 'Free some space.'],
  EDQUOT: ['The disk quota is used up', 'Free some space.'],
  EFBIG: ['A file reached the size limit', 'Raise the limit (ulimit -f).'],
  EROFS: ['The file system is read-only', 'Make it writable or use another folder.'],
  EACCES: ['Permission was denied', 'Check the owner and the mode.'],
  EPERM: ['The operation is not permitted', 'Check the owner and the mode.'],
  ENOENT: ['A file or folder is missing', 'Check the path.'],
  ENOTDIR: ['A file stands where a folder should be', 'Check the path.'],
  EISDIR: ['A folder stands where a file should be', 'Check the path.'],
};

/** The cause and, where we know one, the cure, with no stack trace. */
export function explain(error: unknown): string {
  if (error instanceof SafeError) return error.hint ? `${error.message} ${error.hint}` : error.message;
  if (!(error instanceof Error)) return String(error);
  const { code = '', path } = error as NodeJS.ErrnoException;
  const fault = SYSTEM_FAULTS[code];
  return fault ? `${fault[0]}${path ? ` (${path})` : ''}. ${fault[1]}` : error.message;
}

/** The codes by which the fault lies with a folder that cannot be written, rather than with us. */
export const UNUSABLE_FOLDER = ['EACCES', 'EROFS', 'ENOSPC', 'EDQUOT', 'ENOTDIR', 'EEXIST', 'EPERM'];

export function isUnusableFolder(error: unknown): boolean {
  return hasCode(error, ...UNUSABLE_FOLDER);
}
