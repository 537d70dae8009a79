import { resolve } from 'node:path';
import { initReplica } from '../../../replica/init.ts';
import { abbreviateHome, expandHome } from '../../../system/fs/paths.ts';
import { count } from '../../../system/text/format.ts';
import { printable } from '../../../system/text/plain.ts';
import { defineCommand } from '../../command.ts';
import { textOption } from '../../common-options.ts';

const VARIABLES = ['', '_RECIPIENT', '_IDENTITY_FILE', '_PROFILE'].map((ending) => `CLAUDE_SAFE_REPLICA${ending}`);

export const init = defineCommand({
  usage: 'init <url>',
  summary: 'Make a key, try the store, and save the settings',
  examples: [
    ['$0 replica init s3://my-bucket/claude', 'On the first machine'],
    ['$0 replica init file:///mnt/nas/claude --identity key.txt', 'On another, with the key of the first'],
  ],
  options: (parser) =>
    parser
      .positional('url', { type: 'string', demandOption: true, describe: 's3://BUCKET/PREFIX or file:///PATH' })
      .option('identity', textOption('The file of an age private key to use'))
      .option('profile', textOption('The AWS profile to use for the replica')),
  async run({ url, identity, profile }, context) {
    const { replicaIdentityFile, replicaProfile } = await context.settings();
    const result = await initReplica({
      url,
      identityFile: identity ? resolve(expandHome(identity)) : replicaIdentityFile,
      profile: profile ?? replicaProfile,
    });
    return { ...result, overriddenBy: VARIABLES.filter((name) => process.env[name]) };
  },
  show({ url, identityFile, isNewKey, settingsFile, sessions, cannotDelete, overriddenBy }, style) {
    const shown = (path: string): string => printable(abbreviateHome(path));
    return [
      `${printable(url)} can be written and read. Sessions that start from now on are copied there.`,
      `The settings are in ${shown(settingsFile)}.`,
      overriddenBy.length > 0 && style.yellow(`In this shell, ${overriddenBy.join(' and ')} still wins over them.`),
      cannotDelete && style.yellow(`"replica rm" will not work. ${printable(cannotDelete)}`),
      `\nThe ${isNewKey ? 'new ' : ''}private key is in ${shown(identityFile)}.`,
      style.bold(
        'Keep a copy of it somewhere else, such as in a password manager. Without it, nobody can read the replica.\n',
      ),
      sessions > 0 && `It holds ${count(sessions, 'session')} already: claude-safe replica list`,
      'To send the backups that you have now: claude-safe replica push --all',
    ];
  },
});
