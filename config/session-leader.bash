# Leads the pty's session and runs the program as its foreground job. A program that led the session itself would be
# in an orphaned process group, where the kernel discards Ctrl-Z. Run by `bash -i`, the one way to job control that
# survives a redirected stderr in every bash from 3.2 on.
# Arguments: a folder for our notes, then the program and its arguments.
__notes=$1
shift
exec 3>&1 >>"$__notes/messages" 2>&1

# bash gives 128+n both for `exit 128+n` and for signal n, but comments only on the signal.
__report() { [ ! -s "$__notes/messages" ] || : >"$__notes/signalled"; exit "${__status:-130}"; }
trap __report EXIT

(
  if [ -n "${BASHPID:-}" ]; then echo "$BASHPID"; else /bin/sh -c 'echo $PPID'; fi >"$__notes/pid"
  SHLVL=$((SHLVL - 1))
  exec "$@" >&3 2>&3 3>&-
)
__status=$?

while [ "$__status" -gt 128 ] && jobs -s >"$__notes/jobs" && [ -s "$__notes/jobs" ]; do
  # Stopping ourselves sends the supervisor SIGCHLD. It continues us after the user's `fg`.
  : >"$__notes/stopped"
  kill -STOP $$
  : >"$__notes/messages"
  # If the job dies of SIGINT, bash abandons this script and leaves the status empty.
  __status=
  fg >/dev/null
  __status=$?
done
