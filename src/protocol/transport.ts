import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { socketPath } from '../store/run-dir.ts';
import { SafeError } from '../system/errors.ts';

const DEFAULT_TIMEOUT_MS = 8000;

/** What `curl` does for the plugin's scripts. */
export async function postTo(
  dir: string,
  route: string,
  body: string | Buffer = '{}',
  timeoutMs = DEFAULT_TIMEOUT_MS,
): Promise<string> {
  const options = {
    socketPath: socketPath(dir),
    path: route,
    method: 'POST',
    agent: false,
    signal: AbortSignal.timeout(timeoutMs),
  };
  const [status, answer] = await new Promise<[number | undefined, string]>((resolve, reject) => {
    request(options, (response) => text(response).then((all) => resolve([response.statusCode, all]), reject))
      .on('error', reject)
      .end(body);
  }).catch((cause: unknown) => {
    throw new SafeError('NO_SUPERVISOR', "The session's claude-safe does not answer.", {
      hint: 'It may be suspended, or have been killed.',
      cause,
    });
  });
  if (status !== 200) throw new SafeError('REFUSED', answer);
  return answer;
}
