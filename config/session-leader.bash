# Leads the pty's session and runs the program as its foreground job. A program that led the session itself would be
# in an orphaned process group, where the kernel discards Ctrl-Z. Run by `bash -i`, the one way to job control that
# survives a redirected stderr in every bash from 3.2 on.
# Arguments: a file for our notes, then the program and its arguments. Both sides open the file once, so nothing
# depends on its staying in its folder.
exec 3>&1 >>"$1" 2>&1
shift

# bash gives 128+n both for `exit 128+n` and for signal n, but comments only on the signal, and that lands in the notes.
__report() { echo @ended; exit "${__status:-130}"; }
trap __report EXIT

# Recursive, because bash breaks out of every loop when a job stops.
__follow() {
  # The job may be running again by now, if whoever stopped it has continued it.
  [ "$__status" -gt 128 ] && [ -n "$(jobs -s; jobs -r)" ] || return 0
  # Stopping ourselves sends the launcher SIGCHLD. It continues us after the user's `fg`.
  echo @stopped
  kill -STOP $$
  # If the job dies of SIGINT, bash abandons this script and leaves the status empty.
  __status=
  fg >/dev/null
  __status=$?
  __follow
}

(
  if [ -n "${BASHPID:-}" ]; then echo "@pid $BASHPID"; else /bin/sh -c 'echo "@pid $PPID"'; fi
  SHLVL=$((SHLVL - 1))
  exec "$@" >&3 2>&3 3>&-
)
__status=$?
__follow
