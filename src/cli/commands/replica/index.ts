import { defineGroup } from '../../command.ts';
import { init } from './init.ts';
import { list, status } from './look.ts';
import { pull } from './pull.ts';
import { push } from './push.ts';
import { rm } from './rm.ts';

const SUBCOMMANDS = [init, status, push, list, pull, rm];

export const command = defineGroup('replica', SUBCOMMANDS, [
  ['$0 replica init s3://my-bucket/claude', 'Set it up'],
  ['$0 replica pull --all', 'Fetch every session onto this machine'],
]);
