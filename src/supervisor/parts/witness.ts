import type { HookEvent } from '../../claude/hooks/events.ts';
import { rememberModule } from '../../claude/hooks/module-memory.ts';
import type { Entry } from '../../claude/transcript/entries.ts';
import type { Part, Run } from '../run.ts';

export const WITHOUT_HOOKS =
  'The transcript and the reports are still saved. There is no brief, and background commands end with Claude Code.';

/** Notices when our hooks or our module do not run, which Claude Code itself never says. */
export class WitnessPart implements Part {
  readonly protects = 'the check that hooks run';
  hasModule = false;
  private hasHooks = false;

  constructor(private readonly run: Run) {}

  noteModule(): void {
    this.hasModule = true;
    if (!this.run.moduleReportsTools)
      void this.run.messages.guard(this.protects, () => rememberModule(this.run.program, true));
  }

  async onHook(event: HookEvent): Promise<undefined> {
    this.hasHooks = true;
    if (event.kind !== 'turn-end' || this.hasModule || !this.run.moduleReportsTools) return;
    this.run.messages.tell(
      'Claude Code did not load our module, so in this run background commands end with it and the agent cannot compact. The next run will use ordinary hooks.',
    );
    await rememberModule(this.run.program, false);
  }

  read(entries: Entry[], { isNew }: { isNew: boolean }): void {
    if (this.hasHooks || this.run.hooksOffBy || !isNew || !entries.some(({ kind }) => kind === 'reply')) return;
    this.run.hooksOffBy = 'a setting or a policy';
    this.run.messages.tell(`Our hooks did not run; a setting or a policy has turned them off. ${WITHOUT_HOOKS}`);
  }
}
