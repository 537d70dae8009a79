import { rememberModule, rememberSkillsEntry, rememberVersion } from '../claude/cli/capabilities.ts';
import type { Step } from '../claude/transcript/steps.ts';
import type { Turn } from '../feature/live.ts';
import type { ActivityState } from '../protocol/messages.ts';
import type { Sources } from './sources.ts';

const PROTECTS = 'the check that hooks run';

export const WITHOUT_HOOKS =
  'The transcript and the reports are still saved. The agent gets no brief of its work after a compaction, and background commands end with Claude Code.';

const WITHOUT_MODULE =
  "Claude Code did not load our plugin's module, so the background commands of this session end with it.";

/** The words that `status` and `sessions` use. */
const ACTIVITY: Record<Turn['phase'], ActivityState> = {
  starting: 'idle',
  idle: 'idle',
  working: 'working',
  waiting: 'needs-you',
  failed: 'stalled',
};

/** Notices when our hooks or our module do not run, which Claude Code itself never says, and answers `status`. */
export function watchHealth({ run, tracker, hookListeners }: Sources, expectsModule: boolean): void {
  const { events, messages } = run;
  const heard: Record<string, number> = {};
  let lastHeardAt: string | undefined;
  let version = run.version;

  run.answers.status = () => ({
    hooksOffBy: run.hooksOffBy,
    heard,
    lastHeardAt,
    hasModule: tracker.state.hasModule,
    activity: ACTIVITY[tracker.state.turn.phase],
    isUnseen: run.claude.presence?.isUnseen,
    faults: Object.fromEntries(messages.faults),
  });

  /** The next launch chooses its hooks by what happened in this one. */
  async function checkModule(): Promise<void> {
    const { hasModule } = tracker.state;
    if (run.isAlone && !hasModule && expectsModule && run.settings.keepTasks) messages.tell(WITHOUT_MODULE);
    if (hasModule === expectsModule || run.isAlone) return;
    if (!hasModule)
      messages.tell(
        "Claude Code did not load our plugin's module, so in this run background commands end with it and the agent cannot compact. The next run will use ordinary hooks.",
      );
    await rememberModule(run.program, run.version, hasModule);
  }

  async function checkHooks({ entries, version: writtenBy }: Step): Promise<void> {
    if (!lastHeardAt && !run.hooksOffBy && entries.some(({ kind }) => kind === 'reply' || kind === 'api-error')) {
      run.hooksOffBy = 'a setting or a policy';
      if (run.usesSharedPlugin) rememberSkillsEntry(run.program, false);
      const cause =
        version === run.version
          ? 'a setting or a policy has turned them off'
          : `they were set up for ${run.version}, and this is ${version}. The next run will have them`;
      messages.tell(`Our hooks did not run; ${cause}. ${WITHOUT_HOOKS}`);
    }
    // A version manager switches versions behind a shim that never changes.
    if (!writtenBy || writtenBy === version) return;
    version = writtenBy;
    await rememberVersion(run.program, version);
  }

  if (run.hooksOffBy) messages.tell(`Our hooks were off (${run.hooksOffBy}). ${WITHOUT_HOOKS}`);
  hookListeners.push(({ name }) => {
    lastHeardAt = new Date().toISOString();
    heard[name] = (heard[name] ?? 0) + 1;
  });
  events.on(PROTECTS, {
    entered() {
      if (run.isAlone && !expectsModule && run.settings.keepTasks) messages.tell(WITHOUT_MODULE);
    },
    // By the end of a turn, a module that is going to load has done so.
    stopping: checkModule,
    step: ({ step, isNew }) => isNew && checkHooks(step),
  });
}
