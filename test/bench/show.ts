import { inTurn, row, timed, withDesk } from './measure.ts';
import { largeSession } from './storage.ts';

export function show() {
  return withDesk({}, async (desk) => {
    const { talk, append } = largeSession(desk, 90);
    await desk.safe('backup');
    await desk.safe('show');
    const afterNewReply = (command) => () => {
      append(talk.reply('Some more.'));
      return timed(() => desk.safe(command));
    };
    const [shown, brief] = await inTurn(7, afterNewReply('show'), afterNewReply('handoff'));
    row('A second `show` of 90 MB, against `handoff`', [shown, 'ms against', brief, 'ms'], shown / brief, '×', [
      '≤',
      1.5,
    ]);
  });
}
