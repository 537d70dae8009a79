/** What Claude Code tells the agent when a background command or a subagent ends. */
export type TaskNotice = {
  taskId: string;
  status: string;
  exitCode: number | undefined;
  /** Set for a subagent. */
  agentDescription: string | undefined;
  result: string | undefined;
  tokens: number | undefined;
};

export function parseTaskNotices(text: string): TaskNotice[] {
  return text.split(/(?=<task-notification>\s*<task-id>)/).flatMap((notice) => {
    // A report may itself mention these tags, so they are read only outside it.
    const [, before = notice, result, after = ''] = /^(.*?)<result>(.*)<\/result>(.*)$/s.exec(notice) ?? [];
    const tag = (name: string): string | undefined =>
      new RegExp(`<${name}>(.*?)</${name}>`, 's').exec(before + after)?.[1];
    const [taskId, status, summary = ''] = ['task-id', 'status', 'summary'].map(tag);
    if (!taskId || !status) return [];
    const agentDescription = unescaped(/^Agent "(.*)"/s.exec(summary)?.[1]);
    const exitCode = toNumber(/exit code (\d+)\)?$/.exec(summary)?.[1]);
    const tokens = toNumber(/(?:subagent|total)_tokens\W+(\d+)/.exec(after)?.[1]);
    return [{ taskId, status, exitCode, agentDescription, result: unescaped(result), tokens }];
  });
}

/** Newer versions escape these three characters. Text that has one of them bare was not escaped. */
function unescaped(text: string | undefined): string | undefined {
  if (text === undefined || /[<>]|&(?!lt;|gt;|amp;)/.test(text)) return text;
  return text.replaceAll('&lt;', '<').replaceAll('&gt;', '>').replaceAll('&amp;', '&');
}

function toNumber(digits: string | undefined): number | undefined {
  return digits === undefined ? undefined : Number(digits);
}
