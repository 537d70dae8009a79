import { existsSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { describe, expect, it, vi } from 'vitest';
import { describeInvocation } from '../../src/claude/cli/arguments.ts';
import { beforeResume } from '../../src/launch/before-resume.ts';
import { missingFromPicker, withWholeId } from '../../src/launch/resume-target.ts';
import { defaultSettings } from '../../src/settings/load.ts';
import { updateManifest } from '../../src/store/manifest.ts';
import { indexPath } from '../../src/store/transcript-index.ts';
import { summarise } from '../../src/transcripts/summary.ts';
import { readText, toLine } from '../rig/index.ts';
import { savedSession } from '../transcripts/saved-session.ts';

const resume = ({ cwd }, ...args) => beforeResume(describeInvocation(args), defaultSettings(), cwd);
const note = ({ folder }, fields) => updateManifest(folder, (manifest) => void Object.assign(manifest, fields));
const idOf = (start) => `${start.padEnd(8, '0')}-0000-4000-8000-000000000000`;

describe('before a resume', () => {
  it.each([
    ['missing', (path) => rmSync(path)],
    ['emptied', (path) => writeFileSync(path, '')],
  ])('a transcript that is %s is restored, whatever the case of its id', async (health, lose) => {
    const session = await savedSession({ id: idOf('ABCD') });
    lose(session.path);
    const { notices } = await resume(session, '-r', idOf('abcd'));
    expect([notices, readText(session.path)]).toEqual([[expect.stringContaining(`${health}. Restored`)], session.text]);
    expect(await resume(session, '-c')).toEqual({ sessionId: session.id, notices: [] });
  });

  it('an edited transcript is left as it is, with the commands to restore or accept it', async () => {
    const session = await savedSession();
    const edited = session.text.replace('one', '   ');
    await vi.waitFor(async () => {
      // The edit must bear a later time than the backup, and a file system's clock ticks slowly.
      writeFileSync(session.path, edited);
      expect((await resume(session, '-c')).notices).toEqual([expect.stringMatching(/claude-safe restore.*--accept/)]);
    }, 3000);
    expect(readText(session.path)).toBe(edited);
  });

  it.each(['--resume', '--continue'])('%s restores a transcript from copies whose index is gone', async (flag) => {
    const session = await savedSession();
    for (const path of [session.path, indexPath(session.folder)]) rmSync(path);
    expect((await summarise({ folder: session.folder }, undefined, undefined)).health).toBe('missing');
    expect((await resume(session, flag, ...(flag === '--resume' ? [session.id] : []))).sessionId).toBe(session.id);
    expect(readText(session.path)).toBe(session.text);
  });

  it('a purged session is not brought back', async () => {
    const session = await savedSession();
    rmSync(session.path);
    await note(session, { purgedAt: 'then' });
    expect(await resume(session, '-c')).toEqual({ sessionId: undefined, notices: [] });
    expect((await resume(session, '-r', session.id)).notices).toEqual([
      expect.stringContaining('was deleted with "claude purge"'),
    ]);
    expect(existsSync(session.path)).toBe(false);
  });

  it('a damaged backup is reported, and does not stop the resume', async () => {
    const session = await savedSession();
    writeFileSync(indexPath(session.folder), '{');
    expect(await resume(session, '-r', session.id)).toEqual({
      sessionId: session.id,
      notices: [expect.stringContaining('was not checked against its backup')],
    });
  });

  it('--continue opens the latest session even if it was swept, and a restore does not change which that is', async () => {
    const [older, latest] = [await savedSession(), await savedSession()];
    await note(latest, { activeAt: new Date(Date.now() - 60_000).toISOString() });
    utimesSync(older.path, 0, 0);
    rmSync(latest.path);
    expect(await missingFromPicker(latest.folder.backupDir, latest.cwd)).toEqual([expect.stringMatching(/^1 session/)]);
    rmSync(older.path);
    await older.restore();
    expect((await resume(latest, '-c')).sessionId).toBe(latest.id);
  });
});

describe('the argument of --resume', () => {
  const completed = async ({ cwd }, value) => {
    vi.spyOn(process, 'cwd').mockReturnValue(cwd);
    return (await withWholeId(['--resume', value], {}))[1];
  };
  const giveName = async (session, customTitle) => {
    session.append(toLine({ type: 'custom-title', customTitle, sessionId: session.id }));
    await session.save();
  };

  it('may be the start of one id, unless that is short or is the name of a session', async () => {
    const [first, second] = [await savedSession({ id: idOf('cafe1') }), await savedSession({ id: idOf('cafe2') })];
    expect(await completed(first, 'CAFE1')).toBe(first.id);
    await expect(completed(first, 'cafe')).rejects.toMatchObject({ code: 'AMBIGUOUS_SESSION' });
    await giveName(second, 'cafe1');
    for (const value of ['caf', 'cafe1', 'beef']) expect(await completed(first, value)).toBe(value);
  });

  it('may be the name of a session that only our backup has', async () => {
    const [swept, present] = [await savedSession(), await savedSession()];
    await giveName(swept, 'Billing');
    rmSync(swept.path);
    expect(await completed(swept, 'billing')).toBe(swept.id);
    await giveName(present, 'Billing');
    expect(await completed(swept, 'billing')).toBe('billing');
    rmSync(present.path);
    await expect(completed(swept, 'billing')).rejects.toMatchObject({ code: 'AMBIGUOUS_SESSION' });
  });

  it('leads to the id that a session got in the background', async () => {
    const [before, after] = [await savedSession(), await savedSession()];
    await note(before, { movedTo: after.id });
    await note(after, { movedFrom: before.id });
    expect(await completed(before, before.id)).toBe(after.id);
  });
});
