// Everything that depends on the release of Claude Code, or on our hooks and module being off, is chosen here, once.

import type { HookEvent } from '../../claude/hooks/events.ts';
import { versionHas } from '../../claude/versions.ts';
import type { Driver, Quirks } from '../../feature/live.ts';
import type { ContextFill } from '../../feature/live-events.ts';
import type { Session } from '../../feature/run.ts';
import type { WatchedKeys } from '../keys.ts';
import type { Sources } from '../sources.ts';
import { awaitTools } from './await-tools.ts';
import { measureContext } from './context-fill.ts';
import { correctAfterwards } from './corrections.ts';
import { discoverSessions } from './discovery.ts';
import { mendHookOrder } from './hook-order.ts';
import { createTypingDriver } from './typing.ts';
import { isUserHookRunning } from './user-hooks.ts';

export type Fallbacks = {
  /** Whether this run's plugin leaves tool calls, notices and failed summaries to the module. */
  expectsModule: boolean;
  quirks: Quirks;
  /** The way to give orders when the module takes none. */
  driver: Driver | undefined;
  /** The hooks that this one stands for: none if it is about a session that is never used, two if one was missed. */
  hooksMeantBy(event: HookEvent): Promise<HookEvent[]>;
  contextFill(event: HookEvent, session: Session): Promise<ContextFill | undefined>;
  /** Whether a Stop hook of the user's may yet continue a turn that looks over. */
  isStopHookRunning(): Promise<boolean>;
  finish(): Promise<void>;
};

export function chooseFallbacks(sources: Sources, keys: WatchedKeys | undefined): Fallbacks {
  const { run, tracker } = sources;
  const expectsModule = run.moduleReportsTools;
  awaitTools(sources, !expectsModule);
  if (!expectsModule) correctAfterwards(sources);
  // Typing needs the hook after each tool call, which a plugin that relies on the module does not have.
  const typing = expectsModule ? undefined : keys;
  return {
    expectsModule,
    quirks: {
      missesEarlyCommandEnds: !expectsModule,
      omitsBriefs: !expectsModule,
      lacksRetryWatchdog: !versionHas(run.version, 'retryWatchdog'),
    },
    driver: typing && createTypingDriver(typing.keyboard, () => isFreeToType(sources, typing)),
    hooksMeantBy: mendHookOrder(sources),
    contextFill: measureContext(expectsModule),
    isStopHookRunning: async () => !tracker.state.hasModule && (await isUserHookRunning(run)),
    finish: discoverSessions(sources),
  };
}

function isFreeToType({ run, tracker }: Sources, { box }: WatchedKeys): boolean {
  if (!box.isFree) run.log.debug({ isBoxFree: false }, 'an order waits');
  const { isTurnRunning, isPanelOpen } = tracker.state;
  return box.isFree && !isTurnRunning && !isPanelOpen;
}
