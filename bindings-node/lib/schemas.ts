/** A tool's JSON Schema and its parser, from whichever schema library describes it. */

import { isDeepStrictEqual } from "node:util";
import { host, isPromise, type Steps } from "./steps.js";
import { installed } from "./unbundled.js";
import { isPlainObject, snapshot } from "./values.js";

/** Marks what the AI SDK's `jsonSchema()` and `zodSchema()` return. */
const AI_SCHEMA = Symbol.for("vercel.ai.schema");

interface Parsed {
  value?: unknown;
  issues?: readonly unknown[];
}

export interface StandardSchema {
  "~standard": {
    vendor: string;
    jsonSchema?: { input(options: object): unknown };
    validate(value: unknown): Parsed | Promise<Parsed>;
  };
}

/** The JSON Schema that the model is shown, which is that of a transform's input. */
export function jsonSchemaOf(schema: unknown): unknown {
  if (Object(schema) !== schema) return schema;
  const object = schema as object;
  if (AI_SCHEMA in object) return ready((object as { jsonSchema?: unknown }).jsonSchema);
  const parser = parserOf(object);
  if (parser) return ready(fromStandard(parser));
  // The AI SDK's `lazySchema()`.
  return typeof object === "function" ? jsonSchemaOf(object()) : ready(object);
}

/** The schema, if it can parse and so change arguments. JSON Schema cannot, even where zod has written it. */
export function parserOf(schema: unknown): StandardSchema | undefined {
  // zod hides a `~standard` in the JSON Schemas that it writes.
  const isJson = isPlainObject(schema) && !Object.prototype.propertyIsEnumerable.call(schema, "~standard");
  return !isJson && "~standard" in Object(schema) ? (schema as StandardSchema) : undefined;
}

/** Arguments that the schema leaves as they are, so that a tool gets the same whether or not it parses them again. */
export function* settledArguments(schema: StandardSchema, args: unknown): Steps<unknown> {
  const parse = (value: unknown) => host(() => schema["~standard"].validate(snapshot(value).copy));
  const once = yield* parse(args);
  if (once.issues) throw new Error("its arguments do not fit its schema");
  const twice = yield* parse(once.value);
  if (!twice.issues && isDeepStrictEqual(once.value, twice.value)) return once.value;
  throw new Error(
    "its schema transforms its arguments, and the tool may parse them again after they are judged. " +
      "Give `wrap` the tool's own function, and build the tool from the gated one",
  );
}

function fromStandard(schema: StandardSchema): unknown {
  const { vendor, jsonSchema } = schema["~standard"];
  if (jsonSchema) return jsonSchema.input({ target: "draft-07", libraryOptions: { unrepresentable: "any" } });
  if (vendor !== "zod") throw new Error(`this ${vendor} schema does not implement Standard JSON Schema`);
  return convertZod(schema);
}

type Converter = (schema: never) => unknown;

/** Those of the adapters that have been imported. They serve a bundle whose frameworks are not installed. */
export const zodConverters: Converter[] = [];

/** zod 3 and zod/mini have no converter on their schemas. The AI SDK and LangChain each have one for them. */
function convertZod(schema: unknown): unknown {
  const converted =
    exportsOf("ai")?.asSchema?.(schema).jsonSchema ??
    exportsOf("@langchain/core/utils/json_schema")?.toJsonSchema?.(schema) ??
    zodConverters[0]?.(schema as never);
  if (converted) return converted;
  throw new Error("this zod schema has no converter: use zod 4.2 or later, or `zodSchema()` from `ai`");
}

function exportsOf(name: string): Record<string, (schema: unknown) => { jsonSchema?: unknown }> | undefined {
  try {
    return installed(name);
  } catch {
    return undefined;
  }
}

function ready(schema: unknown): unknown {
  if (isPromise(schema)) throw new Error("it is a promise: await it before you define the tool");
  return schema;
}
