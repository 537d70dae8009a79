import { claudeConfigDir, claudeSettingsFile } from '../claude/paths.ts';
import { loadSettings } from '../settings/load.ts';
import type { Settings } from '../settings/schema.ts';
import { warn } from './output.ts';

export function readSettings(flags: Partial<Settings>): Promise<Settings> {
  return loadSettings({ flags, claude: { configDir: claudeConfigDir(), settingsFile: claudeSettingsFile() }, warn });
}
