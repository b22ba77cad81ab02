/** Asks the host's classifier for a step that waits in the core. */

import { createHash } from "node:crypto";
import { messageOf, warn } from "./errors.js";
import type { Query } from "./native.js";
import { hostWithin, type Steps } from "./steps.js";

/** Gets a text and each class's description by its name, and gives the names of the classes that the text is in. */
export type Classifier = (
  text: string,
  classes: Record<string, string>,
  options: { signal: AbortSignal },
) => readonly string[] | PromiseLike<readonly string[]>;

const MOST_REMEMBERED = 10_000;

/** @internal */
export class Classifying {
  readonly #classifier: Classifier;
  readonly #timeout: number;
  /** The answers by a digest of their question, the oldest first. */
  readonly #answers = new Map<string, string[]>();

  constructor(classifier: Classifier, timeout: number) {
    this.#classifier = classifier;
    this.#timeout = timeout;
  }

  /** With `mayRecall`, a text is not classified again: a history comes back with every turn. */
  *answer(query: Query, mayRecall: boolean): Steps<void> {
    const question = query.question();
    const key = createHash("sha256").update(question).digest("base64");
    const [[text, classes], classifier] = [JSON.parse(question), this.#classifier];
    const ask = (signal: AbortSignal) => (mayRecall && this.#answers.get(key)) || classifier(text, classes, { signal });
    try {
      query.answer(this.#keep(key, yield* hostWithin(this.#timeout, ask)));
    } catch (thrown) {
      // The core keeps the cause from the model, so the developer hears of it here.
      warn(`the classifier failed: ${messageOf(thrown)}`);
      query.answer(messageOf(thrown));
    }
  }

  #keep(key: string, given: unknown): string[] {
    const names = Array.isArray(given) ? [...given] : undefined;
    if (!names?.every((name) => typeof name === "string")) throw new Error("it gave no list of names");
    this.#answers.delete(key);
    this.#answers.set(key, names);
    const [oldest = ""] = this.#answers.keys();
    if (this.#answers.size > MOST_REMEMBERED) this.#answers.delete(oldest);
    return names;
  }
}
