import fc from 'fast-check';
import { expect, it } from 'vitest';
import defaults from '../../config/defaults.json' with { type: 'json' };
import { settingsSchema } from '../../src/settings/schema.ts';
import { validateSettings } from '../../src/settings/validate.ts';
import { isWellFormed } from '../../src/settings/well-formed.ts';

const KEYS = [...Object.keys(settingsSchema.shape), '$schema', 'constructor', 'enable'];
const TEXTS = ['', ' ', 'never', 'Never', 'off', '14', '~/b', '$HOME/b', 's3://b', ' s3://b', 's3://b ', 'a,b'];
const NUMBERS = [-1, 0, 0.001, 0.01, 30, 31, 100, 101, 36_501, 1e9];

it('passes only what the validator would take unchanged', () => {
  const values = [true, false, null, {}, [], [1], ...NUMBERS, ...TEXTS, ...TEXTS.map((text) => [text])];
  const passed = KEYS.flatMap((key) => values.map((value) => ({ [key]: value }))).filter(isWellFormed);
  expect(passed.length).toBeGreaterThan(100);
  for (const settings of passed) expect(validateSettings(settings, 'a test')).toEqual(settings);
  fc.assert(
    fc.property(fc.constantFrom(...KEYS), fc.jsonValue(), (key, value) => {
      if (isWellFormed({ [key]: value }))
        expect(validateSettings({ [key]: value }, 'a test')).toEqual({ [key]: value });
    }),
  );
});

it('passes the defaults, and a file as "replica init" writes it', () => {
  expect(isWellFormed(defaults)).toBe(true);
  expect(isWellFormed({ replica: 's3://b/p', replicaRecipient: 'age1x', replicaIdentityFile: '~/key' })).toBe(true);
});
