// The one copy of the plugin that every session loads after `enable`. It holds no setting: each session's supervisor
// reads those when it starts, and gives the session a shell prefix to match.

import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Policy } from '../claude/cli/policy.ts';
import { installPlugin, LAUNCH_FILE } from '../claude/hooks/plugin.ts';
import { SINCE } from '../claude/versions.ts';
import { ifExistsSync, SafeError } from '../system/errors.ts';
import { isObject, parseJson } from '../system/fs/json-file.ts';
import { packageFile } from '../system/fs/paths.ts';
import { findPrograms } from '../system/process/find-program.ts';
import { readLink, replaceLink } from './link.ts';

const FORMAT_VERSION = 1;

/** What the shared plugin was written by, and for. */
export type SharedFacts = { node: string; curl: string; packageDir: string; moduleReportsTools: boolean };

/** Undefined for any other copy of the plugin. Checked without zod, which the launcher must not wait for. */
export function readSharedFacts(pluginDir: string): SharedFacts | undefined {
  const file = parseJson(ifExistsSync(() => readFileSync(join(pluginDir, LAUNCH_FILE), 'utf8')) ?? '');
  if (!isObject(file) || !isObject(file.shared)) return undefined;
  if (Number(file.formatVersion) > FORMAT_VERSION)
    throw new SafeError('NEWER_FORMAT', `${pluginDir} was written by a newer claude-safe.`, {
      hint: 'Upgrade claude-safe.',
    });
  const { node, curl, packageDir, moduleReportsTools } = file.shared;
  return {
    node: String(node),
    curl: String(curl),
    packageDir: String(packageDir),
    moduleReportsTools: moduleReportsTools === true,
  };
}

/** Writes this release's copy beside `link`, and returns its folder. */
export function writeSharedPlugin(link: string, { moduleOffBy }: Policy, earlier?: SharedFacts): string {
  // Node and curl differ from one shell to the next, and open sessions may reload their module at each change.
  const keptOr = (path: string | undefined, other: string): string => (path && existsSync(path) ? path : other);
  const [curl = ''] = findPrograms('curl');
  const shared: SharedFacts = {
    node: keptOr(earlier?.node, process.execPath),
    curl: keptOr(earlier?.curl, curl),
    packageDir: packageFile(),
    moduleReportsTools: !moduleOffBy,
  };
  return installPlugin(join(dirname(link), 'plugins'), {
    // An editor brings a release of its own, so several may load this copy.
    version: SINCE.enable,
    moduleReportsTools: shared.moduleReportsTools,
    startsSilently: true,
    isShared: true,
    programs: shared,
    launch: { formatVersion: FORMAT_VERSION, shared },
  }).dir;
}

/** After an upgrade of claude-safe or Node, or a deletion, makes the shared plugin this install's again. Undefined if off. */
export function refreshSharedPlugin(policy: Policy): SharedFacts | undefined {
  const link = readLink();
  if (link.kind !== 'on') return undefined;
  const earlier = readSharedFacts(link.target);
  // A trial with npx must not replace a real install.
  if (
    earlier &&
    packageFile().includes('/_npx/') &&
    earlier.packageDir !== packageFile() &&
    existsSync(earlier.packageDir)
  )
    return earlier;
  replaceLink(link.target, writeSharedPlugin(link.target, policy, earlier));
  return readSharedFacts(link.target);
}
