import { mayRun } from '../claude/cli/task-output.ts';
import type { RunFiles } from '../store/run-dir.ts';
import { waitUntil } from '../system/time.ts';

/** The hook that confirms a background command follows its start within milliseconds. */
const CONFIRMATION_MS = 5000;
/** A command that has not asked by now never will: it runs in a sandbox, or without our prefix. */
const CLAIM_MS = 30_000;

/**
 * Tells the shell prefix whether its command is a background one. A hook announces such a command just before it
 * starts, and another gives its task's id just after. The prefix knows its own id from its stdout, so the text only
 * decides whether to wait for that second hook, and equal commands are never confused.
 */
export class ExpectedCommands {
  private readonly announced = new Map<string, { command: string; agentId: string | undefined }>();
  private readonly confirmed = new Set<string>();
  private isFlagged = false;

  constructor(
    private readonly files: RunFiles,
    /** Whether the prefix is to ask about foreground commands too. */
    private readonly expectsAll: boolean,
  ) {
    this.updateFlag();
  }

  announce(toolUseId: string, command: string, agentId: string | undefined): void {
    this.announced.set(toolUseId, { command, agentId });
    this.updateFlag();
  }

  confirm(toolUseId: string, taskId: string): void {
    this.confirmed.add(taskId);
    this.withdraw(toolUseId);
    setTimeout(() => this.take(taskId), CLAIM_MS).unref();
  }

  /** The call was refused, or failed. */
  withdraw(toolUseId: string): void {
    this.announced.delete(toolUseId);
    this.updateFlag();
  }

  withdrawAllOf(agentId: string | undefined): void {
    for (const [toolUseId, call] of this.announced) if (call.agentId === agentId) this.withdraw(toolUseId);
  }

  /** Whether the command that runs `script` is to run under a keeper. */
  async claim(taskId: string, script: string): Promise<boolean> {
    const couldBeAnnounced = (): boolean => [...this.announced.values()].some(({ command }) => mayRun(script, command));
    await waitUntil(() => this.confirmed.has(taskId) || !couldBeAnnounced(), CONFIRMATION_MS);
    return this.take(taskId) || this.expectsAll;
  }

  private take(taskId: string): boolean {
    const wasConfirmed = this.confirmed.delete(taskId);
    this.updateFlag();
    return wasConfirmed;
  }

  /** While this file is absent, the shell prefix runs commands without asking us. */
  private updateFlag(): void {
    const isExpecting = this.expectsAll || this.announced.size + this.confirmed.size > 0;
    if (isExpecting === this.isFlagged) return;
    if (isExpecting) this.files.publish('expecting', '');
    else this.files.withdraw('expecting');
    this.isFlagged = isExpecting;
  }
}
