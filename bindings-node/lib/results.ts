/**
 * Results, errors and messages on their way to the core. Unlike arguments they are read leniently.
 *
 * A value's data is about what `JSON.stringify` shows. A host may also show it through `String`, a getter or an error's
 * stack, so those forms are collected too, for the rules that scan results.
 */

import { isUtf8 } from "node:buffer";
import { unescape as percentDecoded } from "node:querystring";
import { inspect, types } from "node:util";
import { messageOf } from "./errors.js";
import { native, type Wire } from "./native.js";
import { isPromise } from "./steps.js";
import { isPlainObject, snapshot } from "./values.js";

/** `data` runs no getter of a class and decodes nothing. `decoded` is `all`, with URLs and lists of bytes as their text. */
type Depth = "data" | "all" | "decoded";

/** A getter may make a new object each time, which has getters of its own. */
const GETTER_LEVELS = 3;

/** Stands for a value that threw when it was read. The core withholds it. */
class Unreadable {
  constructor(readonly fault: string) {}
}

/** It never throws. A part that cannot be scanned stays as it is, and the core treats it as having no text. */
export function readResult(result: unknown, depth: Depth): { data: unknown; otherForms: unknown[] } {
  if (typeof result === "string") return { data: result.toWellFormed(), otherForms: [] };
  const reader = new Reader(depth);
  try {
    const data = reader.read(result, native.NESTING + 1) ?? null;
    return { data, otherForms: reader.readOtherForms() };
  } catch (thrown) {
    return { data: new Unreadable(`reading a value threw: ${messageOf(thrown).toWellFormed()}`), otherForms: [] };
  }
}

/** What frameworks tell a model of a thrown value: its message, all of it as text, or its name and its message. */
export function errorTextsOf(thrown: unknown): [message: string, whole: string, name: string] {
  const isData = typeof thrown === "object" && !isError(thrown);
  const whole = unlessThrown(() => (isData ? JSON.stringify(thrown) : String(thrown))) as string | undefined;
  const message = isData && unlessThrown(() => Object(thrown).message) === undefined ? whole : undefined;
  const name = isError(thrown) ? unlessThrown(() => String(thrown.name)) : undefined;
  return [message ?? messageOf(thrown), whole ?? "", String(name ?? "Error")];
}

export function wireOf(data: unknown): Wire {
  return data instanceof Unreadable ? { fault: data.fault } : snapshot(data).wire;
}

class Reader {
  readonly #depth: Depth;
  /** The copy is undefined for an object that is still being read. */
  readonly #copies = new Map<object, unknown>();
  #isCyclic = false;
  /** The other forms that have been found, and not yet read. */
  #found: unknown[] = [];
  /** Whether what is being read is an error's or another form, which a host shows only by printing it. */
  #isPrinted = false;
  /** Other forms have other forms, such as the cause of a cause. Each round reads those that the last one found. */
  #round = 0;

  constructor(depth: Depth) {
    this.#depth = depth;
  }

  read(value: unknown, levels: number): unknown {
    if (typeof value === "string") return value.toWellFormed();
    if (value instanceof Unreadable || value instanceof NoText) return value;
    if (typeof value === "function" || typeof value === "symbol") return undefined;
    if (typeof value !== "object" || value === null) return value;
    // One level too many is enough for the value to be refused.
    if (levels === 0) return null;
    if (this.#copies.has(value)) {
      // Written out in full, a graph of objects that know each other would grow without bound.
      this.#isCyclic ||= this.#copies.get(value) === undefined;
      return this.#isCyclic ? null : this.#copies.get(value);
    }
    this.#copies.set(value, undefined);
    const wasPrinted = this.#isPrinted;
    this.#isPrinted ||= isError(value);
    const copy = this.#object(value, levels - 1) ?? null;
    this.#isPrinted = wasPrinted;
    this.#copies.set(value, copy);
    return copy;
  }

  readOtherForms(): unknown[] {
    const forms: unknown[][] = [];
    this.#isPrinted = true;
    while (this.#found.length > 0 && ++this.#round <= native.NESTING) {
      forms.push(this.#found.splice(0).map((form) => this.read(form, native.NESTING) ?? null));
    }
    return forms.flat();
  }

  #object(given: object, levels: number): unknown {
    if (ArrayBuffer.isView(given) || types.isAnyArrayBuffer(given))
      return this.#depth === "data" ? given : textIn(given, this.#isPrinted);
    const value = this.#depth === "data" ? jsonFormOf(given) : this.#mainFormOf(given);
    if (typeof value !== "object" || value === null) return this.read(value, levels);
    if (this.#depth !== "data" && isUnscannable(value)) {
      if (!this.#isPrinted) return new NoText();
      this.#found.push(printed(value));
      return null;
    }
    if (types.isBoxedPrimitive(value)) return this.read(value.valueOf(), levels);
    if (Array.isArray(value) || types.isSet(value)) return Array.from(value, (item) => this.read(item, levels) ?? null);
    const entries: [unknown, unknown][] = types.isMap(value) ? [...value] : Object.entries(value);
    if (isError(value)) entries.push(["message", value.message]);
    const copies = entries.map(([key, part]) => [String(key).toWellFormed(), this.read(part, levels)]);
    return Object.fromEntries(copies.filter(([, part]) => part !== undefined));
  }

  /** Gives the form that stands for an object if it is redacted, and notes its other forms. */
  #mainFormOf(given: object): unknown {
    const decoded = given instanceof URL ? percentDecoded(given.href.replaceAll("+", " ")) : textOfJsonBytes(given);
    if (decoded !== undefined) {
      this.#found.push(decoded);
      return this.#depth === "decoded" ? decoded : jsonFormOf(given);
    }
    const tag = (given as { [Symbol.toStringTag]?: unknown })[Symbol.toStringTag];
    if (tag === "URLSearchParams" || tag === "Headers" || tag === "FormData") return groupedEntries(given as never);
    const json = jsonFormOf(given);
    const isBuiltIn = Array.isArray(given) || types.isDate(given) || types.isMap(given) || types.isSet(given);
    if (Array.isArray(given) && Object.hasOwn(given, "toJSON"))
      this.#found.push(unlessThrown(() => JSON.stringify(given)));
    if (isBuiltIn || types.isBoxedPrimitive(given) || isUnscannable(json)) return json;

    const text = ownTextOf(given);
    // A `toJSON` says which properties are shown, and often leaves out secrets on purpose.
    const properties =
      (json === given && this.#round < GETTER_LEVELS) || isError(given) ? unlistedProperties(given) : [];
    const others = properties.length > 0 ? new Map(properties) : undefined;
    this.#found.push(...[text, others].filter((form) => form !== undefined));
    const hasData = json !== given || isError(given) || isPlainObject(given) || Object.keys(given).length > 0;
    return hasData ? json : (text ?? others ?? json);
  }
}

/** Stands for a part whose text cannot be had without using it up. */
class NoText {}

function isError(value: unknown): value is Error {
  return value instanceof Error || types.isNativeError(value);
}

/** Promises, iterators, streams and bodies. A collection with no fields may be a cursor, so it is not iterated. */
function isUnscannable(value: unknown): boolean {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return false;
  const isLazy = isPromise(value) || Symbol.asyncIterator in value;
  const isIterable =
    Symbol.iterator in value && !types.isMap(value) && !types.isSet(value) && !types.isStringObject(value);
  const isBody = typeof (value as Blob).arrayBuffer === "function";
  return isLazy || isBody || (isIterable && ("next" in value || Object.keys(value).length === 0));
}

function jsonFormOf(value: object): unknown {
  const { toJSON } = value as { toJSON?: unknown };
  return typeof toJSON === "function" && !Array.isArray(value) ? toJSON.call(value, "") : value;
}

/** Bytes give their text if they are text, or if `isAlwaysText`. An array of wider numbers gives a list. */
function textIn(given: ArrayBufferView | ArrayBufferLike, isAlwaysText: boolean): unknown {
  const isView = ArrayBuffer.isView(given);
  if (isView && !types.isUint8Array(given) && !types.isDataView(given)) return Array.from(given as Float64Array);
  const bytes = isView ? Buffer.from(given.buffer, given.byteOffset, given.byteLength) : Buffer.from(given);
  return isAlwaysText || (isUtf8(bytes) && !bytes.includes(0)) ? bytes.toString() : given;
}

/** JSON writes bytes as numbers, which a model can read and a signature cannot. Strands writes every result so. */
function textOfJsonBytes(value: object): string | undefined {
  if (!isPlainObject(value)) return undefined;
  const isBuffer = value.type === "Buffer" && Array.isArray(value.data) && Object.keys(value).length === 2;
  // Fewer than eight numbers are more likely counts by number, and too few to hold a secret.
  if (!isBuffer && !("7" in value)) return undefined;
  const entries = Object.entries(isBuffer ? (value.data as unknown[]) : value);
  const isBytes = entries.every(
    ([key, byte], index) => key === `${index}` && typeof byte === "number" && byte === (byte & 255),
  );
  return isBytes ? Buffer.from(entries.map(([, byte]) => byte as number)).toString() : undefined;
}

/** A key that comes more than once gets a list. */
function groupedEntries(entries: Iterable<[string, unknown]>): Map<string, unknown> {
  const grouped = new Map<string, unknown>();
  for (const [key, value] of entries) grouped.set(key, grouped.has(key) ? [grouped.get(key), value].flat() : value);
  return grouped;
}

/** What `String` or `util.inspect` gives, where the object or its class has said what that is. */
function ownTextOf(value: object): string | undefined {
  const texts = new Set<unknown>();
  const methods = value as Record<PropertyKey, unknown>;
  if (methods.toString !== Object.prototype.toString || Symbol.toPrimitive in value)
    texts.add(unlessThrown(() => String(value)));
  if (inspect.custom in value) texts.add(printed(value));
  const own = [...texts].filter((text) => typeof text === "string" && text !== "[object Object]");
  return own.length > 0 ? own.join("\n") : undefined;
}

function printed(value: object): unknown {
  return unlessThrown(() => inspect(value, { maxStringLength: null, maxArrayLength: null }).toWellFormed());
}

/** What `Object.entries` leaves out: properties that are not enumerable, such as an error's `cause`, and a class's getters. */
function unlistedProperties(value: object): [string, unknown][] {
  // A row hides its connection and its model in such properties, and no host shows those.
  const isShown = (name: string) =>
    isError(value) || typeof Object.getOwnPropertyDescriptor(value, name)?.value !== "object";
  const names = new Set(Object.getOwnPropertyNames(value).filter(isShown));
  // An error's `toJSON` does not keep a logger or a framework from showing its properties.
  if (!isError(value) || !("toJSON" in value)) for (const name of Object.keys(value)) names.delete(name);
  // The last prototype is that of every object.
  for (
    let above = Object.getPrototypeOf(value);
    above && Object.getPrototypeOf(above);
    above = Object.getPrototypeOf(above)
  ) {
    for (const [name, { get }] of Object.entries(Object.getOwnPropertyDescriptors(above))) if (get) names.add(name);
  }
  return [...names].map((name) => [name, unlessThrown(() => (value as Record<string, unknown>)[name])]);
}

/** What throws for the gate throws for the host too, and so shows nothing. */
function unlessThrown(read: () => unknown): unknown {
  try {
    const value = read();
    if (!types.isPromise(value)) return value;
    // No way of showing an object waits for a getter's promise, so nobody else would handle its rejection.
    value.catch(() => {});
    return undefined;
  } catch {
    return undefined;
  }
}
