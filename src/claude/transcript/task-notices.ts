/** What Claude Code tells the agent when a background command or a subagent ends. */
export type TaskNotice = {
  taskId: string;
  status: string;
  exitCode: number | undefined;
  /** Claude Code stopped it for a reason that it names: the user asked, a time limit passed, or memory ran low. */
  isDeliberateStop: boolean;
  /** Set for a subagent. */
  agentDescription: string | undefined;
  result: string | undefined;
  tokens: number | undefined;
};

/** It follows the quoted description, which is the agent's own text. */
const REASON_FOR_STOP = /" was stopped [^"]*(by the user|time limit|low on memory)[^"]*$/;

export function parseTaskNotices(text: string): TaskNotice[] {
  return text.split(/(?=<task-notification>\s*<task-id>)/).flatMap((notice) => {
    // A report may itself mention these tags, so they are read only outside it.
    const [, before = notice, result, after = ''] = /^(.*?)<result>(.*)<\/result>(.*)$/s.exec(notice) ?? [];
    const tag = (name: string): string | undefined =>
      new RegExp(`<${name}>(.*?)</${name}>`, 's').exec(before + after)?.[1];
    const [status, summary = ''] = ['status', 'summary'].map(tag);
    if (!status) return [];
    const agentDescription = unescaped(/^Agent "(.*)"/s.exec(summary)?.[1]);
    const exitCode = toNumber(/exit(?: code)? (-?\d+)\)?$/.exec(summary)?.[1]);
    const isDeliberateStop = status === 'killed' && REASON_FOR_STOP.test(summary);
    const tokens = toNumber(/(?:subagent|total)_tokens\W+(\d+)/.exec(after)?.[1]);
    // After a restart, one notice names all that did not finish.
    const ids = [...before.matchAll(/<task-id>(?!__)(.*?)<\/task-id>/g)].map(([, id = '']) => id);
    return ids.map((taskId) => ({
      taskId,
      status,
      exitCode,
      isDeliberateStop,
      agentDescription,
      result: unescaped(result),
      tokens,
    }));
  });
}

/** A notice as a person reads it. `details` has all of it but the summary, the tags and the note to the model. */
export function describeTaskNotice(text: string): { summary: string; details: string } {
  const [, before = text, result, after = ''] = /^(.*?)<result>(.*)<\/result>(.*)$/s.exec(text) ?? [];
  const summaries = [...before.matchAll(/<summary>(.*?)<\/summary>/gs)].map(([, summary]) => summary);
  const fields = (before + after)
    .replace(/<(summary|note)>.*?<\/\1>|<\/?(task-notification|usage)>/gs, '')
    .replace(
      /<([\w-]+)>(.*?)<\/\1>\n?/gs,
      (_, name: string, value: string) => `- ${name.replace(/[_-]/g, ' ')}: ${value}\n`,
    )
    .replace(/\n{2,}/g, '\n');
  const details = [result, fields.trim()].flatMap((part) => unescaped(part) || []).join('\n\n');
  return { summary: unescaped(summaries.join('; ')) ?? '', details };
}

export type TrueNotice = { taskId: string; status: string; summary: string };

export function formatTaskNotice({ taskId, status, summary }: TrueNotice): string {
  const text = summary.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return `<task-notification>\n<task-id>${taskId}</task-id>\n<status>${status}</status>\n<summary>${text}</summary>\n</task-notification>`;
}

/** `text` with what it says of some tasks replaced by what `actualNoticeOf` knows better. */
export function correctTaskNotices(
  text: string,
  actualNoticeOf: (notice: TaskNotice) => TrueNotice | undefined,
): string {
  return text.replace(/<task-notification>.*?<\/task-notification>/gs, (block) => {
    const notices = parseTaskNotices(block).map((notice) => ({ notice, actual: actualNoticeOf(notice) }));
    if (!notices.some(({ actual }) => actual)) return block;
    return notices
      .map(({ notice, actual }) =>
        formatTaskNotice(
          actual ?? { ...notice, summary: `Task ${notice.taskId} has no recorded end in the previous session.` },
        ),
      )
      .join('\n');
  });
}

/** Newer versions escape these three characters. Text that has one of them bare was not escaped. */
export function unescaped(text: string | undefined): string | undefined {
  if (text === undefined || /[<>]|&(?!lt;|gt;|amp;)/.test(text)) return text;
  return text.replaceAll('&lt;', '<').replaceAll('&gt;', '>').replaceAll('&amp;', '&');
}

function toNumber(digits: string | undefined): number | undefined {
  return digits === undefined ? undefined : Number(digits);
}
