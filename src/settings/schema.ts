import * as z from 'zod/mini';

const about = <T extends z.ZodMiniType>(schema: T, description: string): T => schema.check(z.describe(description));

const flag = (): z.ZodMiniBoolean => z.boolean('true or false');
const path = (): z.ZodMiniString => z.string('a path').check(z.minLength(1, 'a path'));
const number = (min: number, max: number): z.ZodMiniNumber => {
  const wanted = `a number from ${min} to ${max}`;
  return z.number(wanted).check(z.gte(min, wanted), z.lte(max, wanted));
};
const oneOf = <const T extends readonly [string, ...string[]]>(values: T) =>
  z.enum(values, `one of ${values.join(', ')}`);

const REPLICA_URL = 's3://BUCKET/PREFIX, file:///PATH or false';

/** Each error message completes the sentence "… must be". config/config.schema.json is generated from this. */
export const settingsSchema = z.strictObject({
  backupDir: about(path(), 'Where session folders go. ~ and {session-id} expand.'),
  claudePath: z.optional(about(path(), 'The program to run, instead of the first claude on PATH.')),
  plugin: about(flag(), 'Load our plugin: hooks, tools and skills. Turn it off where policy forbids --plugin-dir.'),
  enabled: about(flag(), "Save subagents' reports."),
  backupOnComplete: about(flag(), 'Save a report when its subagent finishes.'),
  backupOnCompact: about(flag(), 'Save all reports before a compaction.'),
  autoCleanup: about(flag(), 'Remove whole session folders once they are older than cleanupAfterDays.'),
  cleanupAfterDays: about(number(0, 36_500), 'Days to keep recordings, and the output of ended commands.'),
  keepTasks: about(flag(), 'Keep background commands running after Claude Code ends.'),
  keepTimedOut: about(
    flag(),
    'Also keep commands that a timeout or Ctrl-B sends to the background. Slows every Bash call.',
  ),
  waitForTasks: about(flag(), 'Under -p, wait for background commands as plain claude does.'),
  taskLogMaxMegabytes: about(number(0.01, 100_000), "The cap on one background command's saved output."),
  tee: about(flag(), "Record the terminal's output."),
  teeMaxMegabytes: about(number(0.01, 100_000), "The cap on one run's recording."),
  saveFiles: about(
    flag(),
    "Save a git worktree's uncommitted files at each turn, and before a command can destroy them.",
  ),
  autoResume: about(flag(), 'Allow claude-safe to start a turn after a compaction or a clear.'),
  resume: about(oneOf(['unfinished', 'always', 'never']), 'When to start a turn after your own /compact.'),
  compactionRescue: about(
    flag(),
    'When a summary is refused as invalid, try the text alone, and then go on from the brief.',
  ),
  keepGoing: about(flag(), 'Wait out overloads and limits, restart after a crash, and outlive the terminal.'),
  keepGoingHours: about(number(0, 1000), 'With keepGoing, give up after waiting this long.'),
  unseenIdleMinutes: about(
    number(0, 100_000),
    'With keepGoing, end a run that has no terminal once it has been idle this long.',
  ),
  awayAfterMinutes: about(
    number(0, 100_000),
    'With keepGoing, call the run-needs-you hook once no key has been pressed for this long.',
  ),
  markers: about(z.array(z.string('a glob'), 'a list of globs'), 'Globs of files that every brief lists.'),
  remindAtContextPercent: about(
    number(0, 100),
    'Remind the agent to checkpoint this far towards compaction. 0: never.',
  ),
  remindAfterFiles: about(
    number(0, 100_000),
    'Remind the agent to checkpoint after this many changed files. 0: never.',
  ),
  remindAfterMinutes: about(number(0, 100_000), 'Remind the agent to checkpoint after this much work. 0: never.'),
  replica: z.optional(
    about(
      z.union([z.string().check(z.trim(), z.regex(/^(s3|S3|file):\/\//, REPLICA_URL)), z.literal(false)], REPLICA_URL),
      'Where encrypted copies of the sessions go: s3://BUCKET/PREFIX or file:///PATH. false: nowhere.',
    ),
  ),
  replicaRecipient: z.optional(
    about(z.string('an age public key'), 'The age public key that the replica is encrypted for.'),
  ),
  replicaIdentityFile: z.optional(about(path(), "The file of the replica's private key. Only reading needs it.")),
  replicaProfile: z.optional(about(z.string('the name of an AWS profile'), 'The AWS profile to use for the replica.')),
  hookTimeoutSeconds: about(number(0.1, 30), 'The time limit of each of your own hooks.'),
  logLevel: about(oneOf(['debug', 'info', 'warn', 'error', 'silent']), 'How much goes into the log files.'),
});

export type Settings = z.infer<typeof settingsSchema>;
