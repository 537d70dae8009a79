import { defineGroup } from '../../command.ts';
import { diff } from './diff.ts';
import { list } from './list.ts';
import { restore } from './restore.ts';

const SUBCOMMANDS = [list, diff, restore];

export const command = defineGroup('files', SUBCOMMANDS, [
  ['$0 files', 'List the saved states of the uncommitted files'],
  ['$0 files restore 4be1c09a7d', 'Bring back the files of one state'],
]);
