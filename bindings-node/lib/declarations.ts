/** The name and schema of a tool of LangChain, OpenAI Agents, Strands or ADK, each of which keeps them its own way. */

import { isPlainObject } from "./values.js";

type Fields = Record<string, unknown>;

export function declaredBy(tool: Fields): Fields | undefined {
  const { name, description } = tool;
  if (tool.lc_runnable === true) return { name, description, inputSchema: tool.schema };
  if (isPlainObject(tool.toolSpec)) return tool.toolSpec;
  if (typeof tool._getDeclaration === "function") return { name, description, inputSchema: adkSchemaOf(tool) };
  if (tool.type === "function" && typeof tool.invoke === "function") {
    return { name, description, inputSchema: tool.strict ? mapSchemas(tool.parameters, unstrict) : tool.parameters };
  }
  if (typeof tool.onInvokeHandoff === "function") {
    const inputSchema = mapSchemas(tool.inputJsonSchema, unstrict);
    return { name: tool.toolName, description: tool.toolDescription, inputSchema };
  }
  return undefined;
}

/** A name for a tool that a provider runs, whose form differs with the provider. */
export function hostedName(tool: object): string {
  const { name, type, function: declared } = Object(tool);
  return name ?? declared?.name ?? type ?? Object.keys(tool).join();
}

/** The declaration is in Gemini's dialect, which has lost some of what the tool was given. */
function adkSchemaOf(tool: Fields): unknown {
  if ("_zod" in Object(tool.parameters) && "toJSONSchema" in Object(tool.parameters)) return tool.parameters;
  const declared = (tool._getDeclaration as () => Fields | undefined)();
  const exact = (tool.mcpTool as Fields | undefined)?.inputSchema ?? declared?.parametersJsonSchema;
  return exact ?? mapSchemas(declared?.parameters ?? { type: "object" }, fromGemini);
}

function fromGemini({ type, nullable, ...rest }: Fields): Fields {
  if (typeof type !== "string" || type === "TYPE_UNSPECIFIED") return Array.isArray(type) ? { ...rest, type } : rest;
  return { ...rest, type: nullable === true ? [type.toLowerCase(), "null"] : type.toLowerCase() };
}

/** A strict schema writes an optional argument as required and nullable, and the SDK takes the null out again. */
function unstrict(schema: Fields): Fields {
  const { required, properties } = schema;
  if (!Array.isArray(required) || !isPlainObject(properties)) return schema;
  const isNullable = ({ type, anyOf = [] }: { type?: unknown; anyOf?: Fields[] }) =>
    [type, ...anyOf.map((choice) => choice.type)].flat().includes("null");
  return { ...schema, required: required.filter((name) => !isNullable(Object(properties[name]))) };
}

function mapSchemas(schema: unknown, change: (schema: Fields) => Fields): unknown {
  if (Array.isArray(schema)) return schema.map((item) => mapSchemas(item, change));
  if (!isPlainObject(schema)) return schema;
  const copy = { ...schema };
  for (const key of ["items", "anyOf", "oneOf", "allOf", "additionalProperties"]) {
    if (key in copy) copy[key] = mapSchemas(copy[key], change);
  }
  for (const key of ["properties", "$defs", "definitions"]) {
    const named = copy[key];
    if (!isPlainObject(named)) continue;
    copy[key] = Object.fromEntries(Object.entries(named).map(([name, inner]) => [name, mapSchemas(inner, change)]));
  }
  return change(copy);
}
