import * as z from 'zod/mini';

/** A field of another shape than expected counts as absent: what other programs write changes from week to week. */
export const maybe = <T extends z.ZodMiniType>(schema: T) => z.catch(z.optional(schema), undefined);

export type Shape<T> = (value: unknown) => T | undefined;

/** For trying one value against many shapes. A parse that fails is slow, so a missing field is looked for first. */
export function shape<Fields extends Record<string, z.ZodMiniType>>(
  fields: Fields,
): Shape<z.infer<z.ZodMiniObject<Fields>>> {
  const schema = z.object(fields);
  const required = Object.keys(fields).filter((name) => !fields[name]?.safeParse(undefined).success);
  return (value) =>
    typeof value === 'object' && value !== null && required.every((name) => name in value)
      ? schema.safeParse(value).data
      : undefined;
}
