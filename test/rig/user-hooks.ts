const hook = (command) => [{ hooks: [{ type: 'command', command }] }];

/**
 * Hooks for Claude Code's settings. One blocks a prompt with the word "forbidden". The other sends the agent back to
 * work once for each time that the test creates the file `send-back` in the project.
 */
export const USER_HOOKS = {
  UserPromptSubmit: hook('if grep -q forbidden; then echo not that >&2; exit 2; fi'),
  Stop: hook('[ ! -e send-back ] || { rm send-back; echo more >&2; exit 2; }'),
};
