import { type Command, layOut } from '../../command.ts';
import { init } from './init.ts';
import { list, status } from './look.ts';
import { pull } from './pull.ts';
import { push } from './push.ts';
import { rm } from './rm.ts';

export const command: Command = (flags) => ({
  command: 'replica',
  builder: (parser) =>
    parser.command([init, status, push, list, pull, rm].map((subcommand) => subcommand(flags))).example(
      layOut([
        ['$0 replica init s3://my-bucket/claude', 'Set it up'],
        ['$0 replica pull --all', 'Fetch every session onto this machine'],
      ]),
    ),
  handler() {},
});
