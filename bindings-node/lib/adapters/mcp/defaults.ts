/** The defaults of a JSON Schema, for a body that gets its arguments as they came. */

import { isDeepStrictEqual } from "node:util";
import { isPlainObject } from "../../values.js";
import type { Fields } from "./compat.js";

/** A copy of `value` with the default of each field that it leaves out. `root` is the tool's whole schema. */
export function filled(value: unknown, schema: unknown, root: unknown = schema): unknown {
  const parts = partsOf(schema, root);
  if (Array.isArray(value)) {
    const items = parts.find((part) => "items" in part)?.items;
    return items ? value.map((item) => filled(item, items, root)) : value;
  }
  if (!isPlainObject(value)) return value;
  const whole = new Map(Object.entries(value));
  for (const [key, field] of parts.flatMap((part) => Object.entries(Object(part.properties)))) {
    const given = whole.has(key) ? filled(whole.get(key), field, root) : undefined;
    const found = whole.has(key) ? given : partsOf(field, root).find((part) => part.default != null)?.default;
    if (found !== undefined) whole.set(key, found);
  }
  return Object.fromEntries(whole);
}

/** A schema, and those that surely apply with it. */
function partsOf(schema: unknown, root: unknown, seen = new Set<unknown>()): Fields[] {
  if (!isPlainObject(schema) || seen.has(schema)) return [];
  seen.add(schema);
  const { allOf = [], anyOf, oneOf, $ref } = schema;
  const branches = [anyOf ?? oneOf ?? []].flat().filter((branch) => !isDeepStrictEqual(branch, { type: "null" }));
  const steps = typeof $ref === "string" && $ref.startsWith("#") ? $ref.split("/").slice(1) : undefined;
  const target = steps?.reduce((within, step) => Object(within)[step], root);
  const others = [allOf, branches.length === 1 ? branches : [], [target]].flat();
  return [schema, ...others.flatMap((other) => partsOf(other, root, seen))];
}
