// Plain `claude` with and without `enable`.

import { say } from '../rig/model.ts';
import { timeToPrompt } from './claude.ts';
import { inTurn, row, timed, withDesk } from './measure.ts';

const ROUNDS = Number(process.env.ROUNDS ?? 41);

export function enable() {
  return withDesk({ script: () => say('done') }, (plain) =>
    withDesk({ script: () => say('done') }, async (enabled) => {
      await enabled.json('enable');
      const compare = async (measure, rounds, time, target) => {
        const [without, withIt] = await inTurn(rounds, ...[plain, enabled].map((desk) => () => time(desk)));
        row(measure, [withIt, 'ms against', without, 'ms'], withIt / without, '×', target);
      };
      await compare('Time to the prompt, after `enable`', ROUNDS, (desk) => timeToPrompt(desk, ['claude']), ['≤', 1.1]);
      await compare('`claude -p` with one reply, after `enable`', Math.ceil(ROUNDS / 3), (desk) =>
        timed(() => desk.run(['claude', '-p', 'go'])),
      );
    }),
  );
}
