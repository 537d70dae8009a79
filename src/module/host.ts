// The parts of Claude Code's module API that we use. Claude Code reads the module's source to see which events and
// calls it uses, so the host is always named `$`, and is passed only to functions that are declared at the top level.

export type Host = {
  env: { get(name: string): Promise<string | undefined>; set(name: string, value: string): Promise<void> };
  fs: { exists(path: string): Promise<boolean> };
  clock: { sleep(ms: number, options?: { signal: AbortSignal }): Promise<void> };
  process: { run(command: string[]): Promise<{ stdout: string }> };
  http: {
    fetch(
      url: string,
      request: { method: string; body: string; socketPath: string; timeoutMs: number },
    ): Promise<{ ok: boolean; text: string }>;
  };
  mcp: { connect(server: string): Promise<unknown> };
  ui: { log(text: string): void };
  command: { run(command: { command: string }): Promise<unknown> };
  prompt: { submit(prompt: { text: string }): Promise<unknown> };
  session: {
    id(): Promise<string>;
    /** During a subagent's call, this is the subagent's folder. */
    cwd(): Promise<string>;
    model(): Promise<string>;
    compact(options: object): Promise<{ skip?: string }>;
    usage(options?: { breakdown: 'summary' }): Promise<{
      context: { tokens: number; window: number; breakdown?: { autoCompactThreshold?: number } };
      cost?: { usd: number };
    }>;
  };
};

/** A tool's input, with the name of the tool and the id of the call beside it. */
export type ToolCall = {
  tool: string;
  tool_use_id: string;
  agentId?: string;
  command?: string;
  run_in_background?: boolean;
  task_id?: string;
  shell_id?: string;
};

export type ToolOutcome = {
  result?: { backgroundTaskId?: string; [field: string]: unknown };
  isError?: boolean;
  deny?: unknown;
  /** Text that the model gets beside the result. */
  context?: string[];
};

export type Message = {
  role: string;
  text: string;
  toolUses: { tool: string; input: unknown }[];
  toolResults?: { text: string }[];
};

/** The payload of the SessionStart hook, and what all such hooks have answered. */
export type StartHook = { source: string };
export type StartAnswer = { additionalContext?: string[] };

export type Compaction = { agentId?: string; trigger: string; messages: Message[] };
export type Appended = { door: string; message: { content: string | { text?: string }[] } };

/** Lets Claude Code go on with the event. `signal` aborts when the user presses Esc. */
export type Next<Input, Result> = ((input: Input) => Promise<Result>) & { signal: AbortSignal };

type EventTypes = {
  'session.start': [{ isInteractive: boolean }, unknown];
  'classic.SessionStart': [StartHook, StartAnswer];
  'turn.start': [{ agentId?: string }, unknown];
  'turn.complete': [{ agentId?: string; reason?: string }, unknown];
  'command.run': [{ command: string }, unknown];
  'session.append': [Appended, unknown];
  'session.compact': [Compaction, { messages: Message[] }];
  'tool.call': [ToolCall, ToolOutcome];
  'tool.run': [ToolCall, ToolOutcome];
};

type Listener<Name extends keyof EventTypes> = (
  $: Host,
  input: EventTypes[Name][0],
  next: Next<EventTypes[Name][0], EventTypes[Name][1]>,
) => Promise<EventTypes[Name][1]>;

export type On = {
  <Name extends keyof EventTypes>(name: Name, listener: Listener<Name>): void;
  <Name extends keyof EventTypes>(name: Name, only: object, listener: Listener<Name>): void;
};

declare global {
  /** Set by the build. One event that a release does not know makes it reject the whole module, so there are two builds. */
  const HAS_NEWER_EVENTS: boolean;
  // These are filled in when the plugin is installed.
  const __LOCATE__: string;
  const __OUR_PREFIXES__: RegExp;
}
