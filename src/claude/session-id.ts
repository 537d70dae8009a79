const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

/** Ids become folder names, so only plain ones pass. */
export function isSessionId(text: string): boolean {
  return /^[0-9A-Za-z][\w-]{0,127}$/.test(text);
}

/** The only kind of id that Claude Code takes on its command line. */
export function isUuid(text: string): boolean {
  return UUID.test(text);
}
