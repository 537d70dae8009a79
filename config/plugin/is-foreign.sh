# Whether the run in our environment is not this Claude Code's. A background session has the environment of whoever
# started the daemon, and a pane that of whoever started tmux. The owner is a pid, and then that of a lone supervisor.
__is_foreign() {
  [ -n "${CLAUDE_SAFE_RUN_DIR:-}" ] || return 0
  [ -n "${CLAUDE_PID:-}${CLAUDE_JOB_DIR:-}" ] || return 1
  if { read -r __owner __supervisor <"$CLAUDE_SAFE_RUN_DIR/owner"; } 2>/dev/null; then
    [ "$__owner" != "${CLAUDE_PID:-$PPID}" ]
  else
    [ -n "${CLAUDE_JOB_DIR:-}" ] && [ ! -d "$CLAUDE_SAFE_RUN_DIR" ]
  fi
}