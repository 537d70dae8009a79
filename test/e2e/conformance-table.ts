// Commands that probe how they are run. Each must give the same result, and leave the same processes, as under plain
// Claude Code. A process that may be left over is a `sleep` with a number of its own, from 900 on.

// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the shell's own expansions.

/** Prints `yes` or `no`, for values such as pids that differ between any two runs. */
const same = (a, b) => `[ "$((${a}))" = "$((${b}))" ] && echo yes || echo no`;
const ofShell = (field) => `$(ps -o ${field}= -p $$)`;
const OUR_VARIABLES = 'CLAUDE_SAFE_RUN_|CLAUDE_SESSION_ID=';
/** Differs between any two runs, or is set by whichever program ran last. */
const VOLATILE = 'CLAUDE_PID=|CLAUDE_CODE_MESSAGING_|_=|ANTHROPIC_BASE_URL=|HTTPS_PROXY=|https_proxy=';

/** Under a keeper, a command's parent is that keeper. */
export const SHOW_THE_PARENT = ['ps -o comm= -p $PPID'];

/** Old releases leave the command's text in its shell's arguments, so there these find themselves, and ours do not. */
export const SEARCH_BY_PATTERN = [
  'pgrep -s 0 -f myserver.js || echo not running',
  'pgrep -s 0 -fc myserver.js',
  'n=0; while pgrep -s 0 -f build.sh >/dev/null && [ $n -lt 3 ]; do n=$((n+1)); done; echo "waited $n times"',
  'sleep 901 & until pgrep -s 0 -x sleep >/dev/null; do :; done; pgrep -s 0 -fc "sleep 901"; kill $!',
  'pgrep -s 0 --full some-name; env | grep -c _TEXT; echo "$# $0"',
  'pgrep -s 0 -f some-name; no-such-program',
];

/** On the oldest release these never end, with or without us. */
export const READ_STDIN = ['cat; echo "stdin ended"', 'read -r line; echo "read gave $?"'];

export const ENDED_NORMALLY = [
  // The process tree and groups.
  ...SHOW_THE_PARENT,
  ...SEARCH_BY_PATTERN,
  same(ofShell('pgid'), '$$'),
  same(ofShell('sid'), '$$'),
  same(ofShell('ppid'), '$PPID'),
  'ps -o tty=,nice=,comm= -p $$',
  'ps -o comm= -s $$',
  'ps -ww -o args= -p $$ | grep -c some-text',
  'echo "$0 $# ${BASH_VERSION:+bash} ${ZSH_VERSION:+zsh} $- $SHLVL"',
  `sh -c '${same(ofShell('pgid'), '$1')}' sh $$`,
  'set +m; (exit 3) & wait $!; echo $?; jobs',
  '(sleep 902 >/dev/null 2>&1 &); echo left',
  'nohup sleep 903 >/dev/null 2>&1 & echo left',
  'setsid sleep 904 >/dev/null 2>&1 & echo left',
  'sleep 905 & echo "still holds the output"',
  'exec echo replaced',
  'exec sh -c "exit 9"',

  // Signals.
  'grep -E "^Sig(Ign|Blk)" /proc/self/status',
  'trap',
  ...['TERM', 'KILL', 'INT', 'HUP', 'USR2', 'ALRM'].map((name) => `echo before; kill -${name} $$; echo after`),
  ...['TSTP', 'TTIN', 'TTOU', 'WINCH'].map((name) => `kill -${name} $$; echo "went on after ${name}"`),
  'kill -TSTP 0; echo "the group went on"',
  'trap "echo caught" TERM; kill -TERM 0; echo after',
  'trap "echo caught" USR1; kill -USR1 -- -$$; echo after',
  'trap "echo leaving" EXIT; exit 4',
  'sleep 906 & echo before; kill 0',
  'yes | head -1; echo "${PIPESTATUS[0]}${pipestatus[1]}"',
  'timeout 0.05 sleep 907; echo $?',

  // Descriptors and stdin.
  'ls /dev/fd/',
  'for n in /proc/$$/fd/?; do echo "${n##*/}"; done',
  'for n in 0 1 2; do readlink /proc/$$/fd/$n | sed "s/:.*//"; done',
  'for n in 0 1 2; do [ -t $n ] && echo "$n is a terminal"; done; tty',
  'grep flags /proc/$$/fdinfo/1',
  'echo out; echo err >&2; echo more >>/dev/stdout; echo last >>/dev/stderr',
  'for n in 7 8 9; do (echo x >&$n) 2>/dev/null || echo "$n is closed"; done',
  'exec 9>nine; echo x >&9; cat nine',
  '(echo x >/dev/tty) 2>/dev/null || echo "no terminal"',
  ...READ_STDIN,
  'cat <<\'END\'\n$HOME `x` "y" \\ 世界\nEND',
  'echo piped | cat; cat <(echo substituted)',
  'printf "no newline \\377"',

  // The environment.
  `env | grep -vE '^(${OUR_VARIABLES}|${VOLATILE})' | sort`,
  'printenv odd.name; echo "${__here-unset} ${__script-unset} ${CLAUDE_CODE_SHELL_PREFIX-unset}"',
  '[ ! -e nothing ] && echo hi! "a\\!b"',
  "echo 'quoted!' \\!",
  'umask; ulimit -n; ulimit -c; ulimit -s',
  'set -o | sort',
  'mkdir -p "a folder" && cd "a folder"',
  'pwd; echo "$OLDPWD"; cd ..',
  'my_alias; my_function',
  `echo ${'long'.repeat(5000)} | wc -c`,

  // Exit codes.
  ...[0, 1, 2, 126, 137, 143, 255].map((code) => `echo out; exit ${code}`),
  'no-such-program',
  'echo "unfinished',
  'set -e; false; echo unreached',
];

/** These run until Esc, a timeout or a hang-up. The test adds a `wait` to each. */
export const LASTING = [
  // The snapshot of a user's bash turns job control on, which gives each child a group of its own.
  (n) => `set +m; (sleep ${n}1 &); sleep ${n}2 &`,
  (n) => `(sleep ${n}1 &); sleep ${n}2 &`,
  (n) => `(setsid sleep ${n}1 &); setsid sleep ${n}2 & nohup sleep ${n}3 >/dev/null 2>&1 &`,
  (n) => `set +m; trap '' TERM HUP; (sleep ${n}1 &); sleep ${n}2 &`,
  (n) => `sleep ${n}1 | sleep ${n}2 & sh -c 'sleep ${n}3 & wait' &`,
  (n) => `pgrep -s 0 -f no-such-name; (sleep ${n}1 &); sleep ${n}2 &`,
];
