import { type Command, layOut } from '../../command.ts';
import { rm, run, stop, wait } from './control.ts';
import { list } from './list.ts';
import { output } from './output.ts';

export const command: Command = (flags) => ({
  command: 'tasks',
  builder: (parser) =>
    parser.command([list, output, wait, stop, run, rm].map((subcommand) => subcommand(flags))).example(
      layOut([
        ['$0 tasks', "List this project's background commands"],
        ['$0 tasks output b1zlcp11f --follow', 'Watch the output of one'],
      ]),
    ),
  handler() {},
});
