/** Free prose to a rules file for a person to review, through a model that is not trusted. */

import { catalogOf } from "./catalog.js";
import { CedarGateError, translating } from "./errors.js";
import { checkOptions, textOf } from "./inputs.js";
import { type NativeTranslator, native } from "./native.js";
import type { Diagnostic, Tools } from "./types.js";

const NO_FUNCTION = "the model must be a function from text to text";

/** One sentence, heading, table row or block of code of the prose. */
export interface Passage {
  readonly text: string;
  /** Where it starts in the prose, from 1. */
  readonly line: number;
  /** `not_enforced` means that it may be a rule, and that all or part of it has no sentence. */
  readonly status: "kept" | "translated" | "heading" | "no_rule" | "not_enforced";
  readonly sentences: readonly string[];
  /** Why it was not translated. */
  readonly reason: string | null;
}

/** A rules file. Nothing has checked that it means what the prose does. */
export interface Translation {
  /** The file's text: each sentence under its passage, and first a list of the passages that have none. */
  readonly rules: string;
  /** All of the prose, in order. */
  readonly passages: readonly Passage[];
  /** The drafter's warnings about the file. */
  readonly findings: readonly Diagnostic[];
}

export interface TranslateOptions {
  /** How many times the drafter's errors go back to the model, for each passage. The default is 2. */
  repairs?: number;
}

/**
 * Has `model` write sentences for each passage that the drafter cannot read. With none, those are not enforced.
 * A string is the prose itself. What `model` throws is thrown on.
 */
export function translate(
  prose: string | URL,
  tools: Tools,
  model?: (prompt: string) => string,
  options: TranslateOptions = {},
): Translation {
  const translator = start(prose, tools, model, options);
  for (let prompt = translator.prompt(); model && prompt !== null; prompt = translator.prompt()) {
    take(translator, model(prompt));
  }
  translating(() => translator.skipRest());
  return JSON.parse(translating(() => translator.finish()));
}

/** The same, for a model that may give a promise. */
export async function translateAsync(
  prose: string | URL,
  tools: Tools,
  model: (prompt: string) => string | PromiseLike<string>,
  options: TranslateOptions = {},
): Promise<Translation> {
  if (model === undefined) throw new CedarGateError(NO_FUNCTION);
  const translator = start(prose, tools, model, options);
  for (let prompt = translator.prompt(); prompt !== null; prompt = translator.prompt()) {
    take(translator, await model(prompt));
  }
  return JSON.parse(translating(() => translator.finish()));
}

function start(prose: string | URL, tools: Tools, model: unknown, options: TranslateOptions): NativeTranslator {
  checkOptions(options, ["repairs"]);
  const { repairs } = options;
  if (model !== undefined && typeof model !== "function") throw new CedarGateError(NO_FUNCTION);
  if (repairs !== undefined && !(Number.isSafeInteger(repairs) && repairs >= 0)) {
    throw new CedarGateError("`repairs` must be a whole number, from 0");
  }
  const [text, catalog] = [textOf(prose), catalogOf(tools)];
  return translating(() => new native.Translator(text, catalog, repairs));
}

function take(translator: NativeTranslator, answer: unknown): void {
  if (answer instanceof Promise) {
    // Nobody else will wait for it, and a rejection would end the process.
    answer.catch(() => {});
    throw new CedarGateError("the model gave a promise", { help: "use `translateAsync`" });
  }
  if (typeof answer !== "string") {
    throw new CedarGateError(`the model must give a string, and gave ${answer === null ? null : typeof answer}`);
  }
  translating(() => translator.answer(answer));
}
