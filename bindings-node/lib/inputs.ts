/** Checks what callers pass, since JavaScript has no compiler to do it. */

import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { CedarGateError, messageOf, RuleError, translating } from "./errors.js";
import { native } from "./native.js";
import type { Rules } from "./types.js";

const WEBPACK_RUNTIME = /[\\/]webpack(-api)?-runtime\.js$/;
/** For a build, and for `next dev`. */
const WEBPACK_FOLDERS = ["chunks/static/media", "static/media"];

/** Whether it is a string that reaches Rust unchanged. */
export function isText(value: unknown): value is string {
  return typeof value === "string" && value.isWellFormed();
}

export function pathOf(place: string | URL, errorClass: typeof CedarGateError = CedarGateError): string {
  if (isText(place)) return place;
  try {
    return webpackCopyOf(place) ?? fileURLToPath(place);
  } catch (cause) {
    throw new errorClass(`expected a path or a \`file:\` URL: ${messageOf(cause)}`, { cause });
  }
}

/**
 * With webpack, Next.js copies the file of `new URL("rules.txt", import.meta.url)` into the server's folder, and gives a
 * `URL` with no protocol and the path that a browser would ask for. The name holds a hash of the content.
 */
function webpackCopyOf({ protocol, pathname }: URL): string | undefined {
  if (protocol !== "") return undefined;
  // webpack's own module is at the top of that folder, whether or not this package is in the bundle.
  const runtimes = Object.keys(createRequire(process.execPath).cache).filter((path) => WEBPACK_RUNTIME.test(path));
  const found = runtimes
    .flatMap((runtime) => WEBPACK_FOLDERS.map((folder) => [dirname(runtime), folder, basename(pathname)].join(sep)))
    .find((path) => existsSync(path));
  if (found) return found;
  throw new Error(`a bundler has made it \`${pathname}\`, and no such file is there. Use \`pathToFileURL\``);
}

export function textOf(rules: Rules): string {
  if (isText(rules)) return rules;
  if (typeof rules === "string") throw new RuleError("the rules hold half of a Unicode character (a lone surrogate)");
  if (!(rules instanceof URL)) throw new RuleError("the rules must be text or a `file:` URL");
  const path = pathOf(rules, RuleError);
  return translating(() => native.readRules(path));
}

/** Refuses an unknown option: a misspelt one would otherwise be a protection that is silently off. */
export function checkOptions(options: unknown, known: readonly string[]): void {
  const help = () => `the options are ${known.map((name) => `\`${name}\``).join(", ")}`;
  if (typeof options !== "object" || options === null) {
    throw new CedarGateError("the options must be an object", { help: help() });
  }
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown !== undefined) throw new CedarGateError(`there is no option \`${unknown}\``, { help: help() });
}
