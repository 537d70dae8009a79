/** Any JSON value as indented `name: value` lines. Strings appear as they were written, with no quotes or escapes. */
export function describeFields(value: unknown): string {
  if (typeof value !== 'object' || value === null) return String(value ?? '');
  const isList = Array.isArray(value);
  return Object.entries(value)
    .map(([name, field]) => {
      const text = describeFields(field);
      const indented = text.replaceAll('\n', '\n  ');
      if (isList) return `- ${indented}`;
      const needsOwnLine = text !== '' && (typeof field === 'object' || text.includes('\n'));
      return `${name}:${needsOwnLine ? '\n  ' : ' '}${indented}`.trimEnd();
    })
    .join('\n');
}
