/** Tools as JavaScript programs hold them, turned into the JSON forms that the core reads. */

import { toolsOfServer } from "./adapters/mcp/compat.js";
import { declaredBy } from "./declarations.js";
import { CatalogError, messageOf, translating } from "./errors.js";
import { pathOf } from "./inputs.js";
import { type NativeCatalog, native } from "./native.js";
import { jsonSchemaOf } from "./schemas.js";
import type { Tools } from "./types.js";
import { isPlainObject, snapshot } from "./values.js";

/** The keys under which a schema may be a library's object. */
const SCHEMA_KEYS = ["inputSchema", "input_schema", "parameters"];

/** The keys under which a tool holds its function. */
export const BODY_KEYS = ["execute", "run", "handler"];

/** Room for the lists and objects around a schema, whose own depth the core checks. */
const LEVELS = native.NESTING + 8;

export type Definition = Record<string, unknown>;

export function catalogOf(tools: Tools): NativeCatalog {
  const catalog = new native.Catalog();
  for (const [server, listed] of serversOf(tools) ?? [[undefined, tools]]) {
    if (typeof listed === "string" || listed instanceof URL) {
      const path = pathOf(listed, CatalogError);
      translating(() => catalog.addFile(server, path));
    } else {
      const { wire } = snapshot(asJson(listed), LEVELS);
      translating(() => catalog.add(server, wire));
    }
  }
  return catalog;
}

/** Each server's name and tools, if this is `{ servers }`. */
export function serversOf(tools: unknown): [string, unknown][] | undefined {
  if (!isPlainObject(tools) || !isPlainObject(tools.servers) || "tools" in tools || isToolSet(tools)) return undefined;
  return Object.entries(tools.servers);
}

/** Whether these are tools by name, as the AI SDK takes them. One may well be named `tools` or `servers`. */
function isToolSet(tools: unknown): boolean {
  if (!isPlainObject(tools)) return false;
  const isTool = (tool: unknown) => hasSchema(tool) || BODY_KEYS.some((key) => isBody(fieldsOf(tool)[key]));
  return Object.keys(tools).length === 0 || Object.values(tools).some(isTool);
}

export function isBody(value: unknown): value is (...args: unknown[]) => unknown {
  return typeof value === "function";
}

export function fieldsOf(tool: unknown): Definition {
  return typeof tool === "object" && tool !== null ? (tool as Definition) : {};
}

/** Where a tool's name and schema are. OpenAI's chat format keeps them one level down. */
export function declarationOf(tool: unknown): Definition {
  const fields = fieldsOf(tool);
  return isPlainObject(fields.function) ? fields.function : (declaredBy(fields) ?? fields);
}

export function schemaOf(tool: unknown): unknown {
  const declaration = declarationOf(tool);
  return SCHEMA_KEYS.map((key) => declaration[key]).find((schema) => schema != null);
}

export function hasSchema(tool: unknown): boolean {
  return schemaOf(tool) !== undefined;
}

/** An MCP tool's `readOnlyHint`, from wherever its framework keeps it. */
function annotationsOf(tool: unknown): object {
  const { metadata, mcpTool, mcp } = Object(tool);
  const holders = [declarationOf(tool), tool, metadata, mcpTool, mcp];
  const hints = holders.map((holder): unknown => Object(holder).annotations?.readOnlyHint);
  const readOnlyHint = hints.find((hint) => typeof hint === "boolean");
  return readOnlyHint === undefined ? {} : { annotations: { readOnlyHint } };
}

function asJson(given: unknown): unknown {
  const tools = toolsOfServer(given) ?? given;
  if (Array.isArray(tools)) return tools.map((tool) => (hasSchema(tool) ? definitionOf(tool) : tool));
  if (!isToolSet(tools)) return tools;
  return Object.entries(fieldsOf(tools)).map(([name, tool]) => {
    if (typeof tool !== "object" || tool === null) {
      throw new CatalogError(`\`${name}\` is not a tool`, { help: "a tool is an object with an `inputSchema`" });
    }
    return definitionOf(tool, name);
  });
}

/** A tool's name, description, JSON Schema and `readOnlyHint`, without whatever else its object holds. */
export function definitionOf(tool: unknown, name: unknown = declarationOf(tool).name): Definition {
  const declaration = declarationOf(tool);
  const description = typeof declaration.description === "string" ? declaration.description.toWellFormed() : undefined;
  try {
    return { name, description, inputSchema: jsonSchemaOf(schemaOf(tool)), ...annotationsOf(tool) };
  } catch (cause) {
    throw new CatalogError(`the schema of \`${name}\` cannot be read: ${messageOf(cause)}`, { cause });
  }
}
