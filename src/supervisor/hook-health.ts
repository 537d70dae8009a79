import { rememberModule, rememberVersion } from '../claude/cli/capabilities.ts';
import type { Run } from '../feature/run.ts';
import type { ActivityState } from '../protocol/messages.ts';

export const WITHOUT_HOOKS =
  'The transcript and the reports are still saved. There is no brief, and background commands end with Claude Code.';

const PROTECTS = 'the check that hooks run';

/** Notices when our hooks or our module do not run, which Claude Code itself never says, and answers `status`. */
export function watchHookHealth(run: Run): void {
  const { events, messages, answers } = run;
  const heard: Record<string, number> = {};
  let lastHeardAt: string | undefined;
  let hasModule = false;
  let sessionId: string | undefined;
  let version = run.version;
  let activity: ActivityState = 'idle';

  answers.status = () => ({
    hooksOffBy: run.hooksOffBy,
    heard,
    lastHeardAt,
    hasModule,
    activity,
    isUnseen: run.claude.presence?.isUnseen,
    faults: Object.fromEntries(messages.faults),
  });
  answers['module/hello'] = (hello) => {
    // A later greeting is either a reload of the module, or another process that inherited our socket.
    const isOurRun = !hasModule || run.isBackground || hello.sessionId === sessionId;
    hasModule = true;
    if (!run.moduleReportsTools && !run.isBackground)
      void messages.guard(PROTECTS, () => rememberModule(run.program, run.version, true));
    return isOurRun;
  };
  answers['module/turn'] = (turn) => events.emit('moduleTurn', turn).then(() => ({}));

  events.on(PROTECTS, {
    activity({ state }) {
      activity = state;
    },
    entered({ session }) {
      sessionId = session.id;
      if (run.isBackground && !run.moduleReportsTools && run.settings.keepTasks)
        messages.tell('Without our module, the commands of a background session end with it.');
    },
    async hook({ event }) {
      lastHeardAt = new Date().toISOString();
      heard[event.name] = (heard[event.name] ?? 0) + 1;
      if (event.kind !== 'turn-end' || hasModule || !run.moduleReportsTools || run.isBackground) return;
      messages.tell(
        'Claude Code did not load our module, so in this run background commands end with it and the agent cannot compact. The next run will use ordinary hooks.',
      );
      await rememberModule(run.program, run.version, false);
    },
    async step({ step, isNew }) {
      if (!isNew) return;
      if (
        !lastHeardAt &&
        !run.hooksOffBy &&
        step.entries.some(({ kind }) => kind === 'reply' || kind === 'api-error')
      ) {
        run.hooksOffBy = 'a setting or a policy';
        const cause =
          version === run.version
            ? 'a setting or a policy has turned them off'
            : `they were set up for ${run.version}, and this is ${version}. The next run will have them`;
        messages.tell(`Our hooks did not run; ${cause}. ${WITHOUT_HOOKS}`);
      }
      // A version manager switches versions behind a shim that never changes.
      if (!step.version || step.version === version) return;
      version = step.version;
      await rememberVersion(run.program, version);
    },
  });
}
