// What config/plugin/send runs where there is no curl.
import { buffer } from 'node:stream/consumers';
import { RUN_DIR_VARIABLE } from '../store/run-dir.ts';
import { hasCode } from '../system/errors.ts';
import { postTo } from './transport.ts';

const [route = '', seconds] = process.argv.slice(2);
buffer(process.stdin)
  .then((body) => postTo(process.env[RUN_DIR_VARIABLE] ?? '', route, body, Number(seconds) * 1000))
  .then(
    (answer) => process.stdout.write(answer),
    (error: unknown) => {
      if (!hasCode(error, 'NO_SUPERVISOR', 'REFUSED')) throw error;
      process.exitCode = 1;
    },
  );
