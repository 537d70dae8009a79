export const sessionArgument = {
  type: 'string',
  describe: "An id, its start, or the path of its folder. Default: $CLAUDE_SESSION_ID, else this folder's latest",
} as const;
