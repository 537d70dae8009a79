import * as z from 'zod/mini';
import { shape } from '../../system/schema.ts';

/** After one of these calls, a turn can rightly end with no further word from the model. */
const TOOLS_THAT_END_A_TURN = ['StructuredOutput', 'ScheduleWakeup', 'SendUserMessage', 'SendMessage'];

export function mayEndTurn(tool: string): boolean {
  return TOOLS_THAT_END_A_TURN.includes(tool);
}

export function isOutputLimit(error: string): boolean {
  return /exceeded the \d+ output token maximum/.test(error);
}

const questionsInput = shape({ questions: z.array(z.object({ question: z.string() })) });

/** What the agent wants to know, if this call is one that asks the user. */
export function questionIn(tool: string, input: unknown): string | undefined {
  if (tool === 'ExitPlanMode') return 'May it go ahead with its plan?';
  const questions = tool === 'AskUserQuestion' ? questionsInput(input)?.questions : undefined;
  return questions?.map(({ question }) => question).join(' ');
}
