import { join } from 'node:path';
import { findBackedUpSession } from '../../launch/find-session.ts';
import { readIndex } from '../../store/transcript-index.ts';
import { formatAge, formatBytes } from '../../system/text/format.ts';
import { defineCommand } from '../command.ts';
import { sessionArgument } from '../session-argument.ts';
import { table } from '../table.ts';

export const command = defineCommand({
  usage: 'snapshots [session]',
  examples: [['$0 snapshots 3f2a', 'The snapshots of the session whose id starts with 3f2a']],
  options: (parser) => parser.positional('session', sessionArgument),
  async run({ session }, context) {
    const { folder } = await findBackedUpSession(session, context, { isExact: true });
    return (await readIndex(folder)).snapshots.map((snapshot) => ({
      ...snapshot,
      file: join(folder.transcript, snapshot.file),
    }));
  },
  show: (snapshots, style) =>
    snapshots.length === 0
      ? 'This session has no snapshot yet. One is taken before each compaction, and when the session ends.'
      : table(
          snapshots,
          [
            { title: 'ID', cell: ({ id }) => id, alignRight: true },
            { title: 'REASON', cell: ({ reason }) => reason },
            { title: 'TAKEN', cell: ({ createdAt }) => formatAge(createdAt) },
            { title: 'SIZE', cell: ({ bytes }) => formatBytes(bytes), alignRight: true },
            { title: 'SHA-256', cell: ({ sha256 }) => sha256.slice(0, 12) },
          ],
          style,
        ),
});
