// What config/plugin/post runs where there is no curl.
import { buffer } from 'node:stream/consumers';
import { hasCode } from '../system/errors.ts';
import { askRun } from './run-client.ts';
import { RUN_DIR_VARIABLE } from './run-dir.ts';

const [route = '', seconds] = process.argv.slice(2);
try {
  process.stdout.write(
    await askRun(process.env[RUN_DIR_VARIABLE] ?? '', route, await buffer(process.stdin), Number(seconds) * 1000),
  );
} catch (error) {
  if (!hasCode(error, 'NO_SUPERVISOR', 'REFUSED')) throw error;
  process.exitCode = 1;
}
