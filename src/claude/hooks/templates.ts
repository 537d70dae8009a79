import { readFileSync } from 'node:fs';
import { packageFile } from '../../system/fs/paths.ts';
import { shellQuote } from '../../system/text/plain.ts';

export function readTemplate(name: string): string {
  return readFileSync(packageFile('config/plugin', name), 'utf8');
}

/** Replaces each `__NAME__` for which there is a value. */
export function fill(template: string, values: Record<string, string>): string {
  return template.replace(/__([A-Z][A-Z_]*[A-Z])__/g, (placeholder, name: string) => values[name] ?? placeholder);
}

/** The shell function by which a script finds Node and this package, also after an upgrade has moved them. */
export function findInstallFunction(node: string = process.execPath): string {
  return fill(readTemplate('find-install.sh').trim(), { NODE: shellQuote(node), PACKAGE: shellQuote(packageFile()) });
}
