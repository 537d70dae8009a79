// The top of the brief: the agent's checkpoint, after whatever has happened since it was saved.

import { count, formatAge } from '../system/text/format.ts';
import { oneLine, shorten } from '../system/text/plain.ts';
import { pathWithin } from '../system/text/short-path.ts';
import { bullets, listSection, type Section } from './budget.ts';
import type { Checkpoint } from './checkpoint.ts';
import type { Observations } from './observe.ts';
import { type Progress, progressSince } from './staleness.ts';

export const IN_TASK_FILE = 'see current-task.md in the backup folder';

const PROGRESS_SHARE = 900;
const MOST_FILES = 8;
const MOST_STEPS = 3;

export function checkpointSections({ checkpoint, digest, commits, workDir }: Observations): (Section | undefined)[] {
  if (!checkpoint) return [];
  const progress = progressSince(checkpoint, digest, commits);
  const { nextAction, savedAt } = checkpoint;
  const section = (title: string, items: string[]): Section | undefined =>
    listSection(0, { title, items, rest: IN_TASK_FILE });
  if (!progress)
    return [
      section('## Checkpoint', [
        `Next action: ${nextAction}`,
        ...describeTask(checkpoint),
        `Saved by the agent ${formatAge(savedAt)}.`,
      ]),
    ];
  const title = `## Since the checkpoint, which was saved ${formatAge(savedAt)}`;
  return [
    listSection(1, { title, items: bullets(describeProgress(progress, workDir)), rest: 'use recall' }, PROGRESS_SHARE),
    section('## Checkpoint (stale: it is older than the above)', [
      ...describeTask(checkpoint),
      `Next action at that time, which may be done or overtaken: ${nextAction}`,
    ]),
  ];
}

function describeTask({ pinned = [], task, step, status = 'in progress', state }: Checkpoint): string[] {
  return [
    ...(pinned.length > 0 ? ['Pinned:', ...bullets(pinned)] : []),
    `Task: ${task}`,
    `Status: ${status}${step ? `; step ${step}` : ''}`,
    ...(state ? [`State: ${JSON.stringify(state)}`] : []),
  ];
}

function describeProgress({ requests, files, commands, commits, hasGoneOnLong }: Progress, workDir: string): string[] {
  const latest = (items: string[], most: number, separator: string): string =>
    [...(items.length > most ? ['…'] : []), ...items.slice(-most)].join(separator);
  const names = files.map((path) => oneLine(pathWithin(path, workDir)));
  const subjects = commits.map(({ hash, subject }) => `${hash} ${shorten(oneLine(subject), 80)}`);
  const calls = commands.map((command) => `\`${shorten(oneLine(command), 100)}\``);
  return [
    requests > 0 && `The user made ${count(requests, 'new request')}, quoted below.`,
    files.length > 0 && `${count(files.length, 'file')} changed: ${latest(names, MOST_FILES, ', ')}`,
    commits.length > 0 && `${count(commits.length, 'commit')}: ${latest(subjects, MOST_STEPS, '; ')}`,
    commands.length > 0 && `Commands that the agent called: ${latest(calls, MOST_STEPS, ', ')}`,
    hasGoneOnLong && 'Work went on for over half an hour.',
  ].filter((line) => line !== false);
}
