import { type Command, layOut } from '../../command.ts';
import { diff } from './diff.ts';
import { list } from './list.ts';
import { restore } from './restore.ts';

export const command: Command = (flags) => ({
  command: 'files',
  builder: (parser) =>
    parser.command([list, diff, restore].map((subcommand) => subcommand(flags))).example(
      layOut([
        ['$0 files', 'List the saved states of the uncommitted files'],
        ['$0 files restore 4be1c09a7d', 'Bring back the files of one state'],
      ]),
    ),
  handler() {},
});
