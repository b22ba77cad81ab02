/** The names of tools as types, so that a misspelt one does not compile. */

/** The names in a catalog, or `string` where its type does not give them all. */
export type ToolNames<Catalog> = 0 extends 1 & Catalog ? string : OrString<NamesIn<Catalog>>;

/**
 * What may name one of the tools `Names`: that name, the same after a server's, or a text that is known only at run
 * time. `Given` is the type of what was passed.
 */
export type ToolName<Names extends string, Given extends string> = string extends Names
  ? Given
  :
      | Names
      | (Given extends `${string}.${Names}` ? Given : Record<never, never> extends Record<Given, 1> ? Given : never);

type OrString<Names> = [Names] extends [never] ? string : Extract<Names, string>;

/** The forms are told apart as in `catalog.ts`, where a tool may be named `tools` or `servers`. */
type NamesIn<Catalog> = Catalog extends string | URL
  ? string
  : Catalog extends readonly (infer Tool)[]
    ? NameOf<Tool>
    : true extends IsTool<Catalog[keyof Catalog]>
      ? `${Exclude<keyof Catalog, symbol>}`
      : Catalog extends { tools: readonly (infer Tool)[] }
        ? NameOf<Tool>
        : Catalog extends { servers: infer Servers }
          ? ToolNames<Servers[keyof Servers]>
          : string;

type IsTool<Value> = Value extends unknown
  ? [Extract<keyof Value, "inputSchema" | "input_schema" | "parameters" | "execute" | "run" | "handler">] extends [
      never,
    ]
    ? false
    : true
  : never;

type NameOf<Tool> = Tool extends { function: { name: infer Name extends string } }
  ? Name
  : Tool extends { name: infer Name extends string }
    ? Name
    : string;
