import { defineGroup } from '../../command.ts';
import { rm, run, stop, wait } from './control.ts';
import { list } from './list.ts';
import { output } from './output.ts';

const SUBCOMMANDS = [list, output, wait, stop, run, rm];

export const command = defineGroup('tasks', SUBCOMMANDS, [
  ['$0 tasks', "List this project's background commands"],
  ['$0 tasks output b1zlcp11f --follow', 'Watch the output of one'],
]);
