import * as z from 'zod/mini';
import { parseJson } from '../../system/fs/json-file.ts';
import { maybe, shape } from '../../system/schema.ts';
import type { Entry } from './entries.ts';

const LEAD = 'team-lead';
const START = /^\s*([^\n]*\n)?<teammate-message/;
const MESSAGE = /<teammate-message teammate_id="([^"]*)"[^\n]*>\n(.*?)\n<\/teammate-message>/gs;

/** The team's own signals travel the same way as what its agents write. */
const asSignal = shape({ type: z.string(), from: z.string(), result: maybe(z.string()) });

export function isTeamMail(text: string): boolean {
  return START.test(text);
}

/** What is left of the mail without the messages whose text `wasRead`. */
export function withoutMessages(mail: string, wasRead: (text: string) => boolean): string {
  return mail.replace(MESSAGE, (whole, _from: string, text: string) => (wasRead(text) ? '' : whole));
}

/** To a teammate with a session of its own, what the lead says is the job. */
export function readTeamMail(mail: string): Entry[] {
  return [...mail.matchAll(MESSAGE)].flatMap(([, from = '', text = '']): Entry[] => {
    const signal = asSignal(parseJson(text));
    if (signal?.type === 'idle_notification')
      return [{ kind: 'team-message', from, text: signal.result ?? '', endsTurn: true }];
    if (from === LEAD && !signal) return [{ kind: 'request', text: `From ${from}: ${text}` }];
    return signal ? [] : [{ kind: 'team-message', from, text, endsTurn: false }];
  });
}
