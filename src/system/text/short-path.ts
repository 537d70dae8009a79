/** A path below `dir` relative to it, and any other as it is. */
export function pathWithin(path: string, dir: string | null | undefined): string {
  return dir && path.startsWith(`${dir}/`) ? path.slice(dir.length + 1) : path;
}
