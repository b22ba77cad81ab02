/** Bounds the threads that native work takes. Each gate has its own queue, so a stalled store holds up no other gate. */

import { translated } from "./errors.js";
import { perform, type Steps } from "./steps.js";

const MOST_THREADS = 32;

export class Queue {
  readonly #waiting = new Set<() => void>();
  #threads = 0;
  #pauses = 0;
  #pausedAt = 0;
  #pausedFor = 0;

  /** Starts work once a thread is free, and tells it for how many milliseconds it has waited. */
  async run<T>(start: (waited: number) => Promise<T>): Promise<T> {
    const since = this.#now();
    if (this.#threads < MOST_THREADS) this.#threads++;
    else await new Promise<void>((resolve) => this.#waiting.add(resolve));
    try {
      return await start(Math.max(this.#now() - since, 0));
    } finally {
      const [next] = this.#waiting;
      if (next && this.#waiting.delete(next)) next();
      else this.#threads--;
    }
  }

  /** Waiting does not count while `work` runs. Otherwise a slow classifier would use up the store's time-out. */
  async uncounted(work: Promise<void>): Promise<void> {
    if (this.#pauses++ === 0) this.#pausedAt = performance.now();
    await work;
    if (--this.#pauses === 0) this.#pausedFor += performance.now() - this.#pausedAt;
  }

  #now(): number {
    return (this.#pauses > 0 ? this.#pausedAt : performance.now()) - this.#pausedFor;
  }
}

const buildQueue = new Queue();

/** Proving and connecting belong to no gate yet, so they share one queue. */
export function* buildStep<T>(now: () => T, start: () => Promise<T>): Steps<T> {
  try {
    return yield* perform({ now, later: () => buildQueue.run(start) });
  } catch (cause) {
    throw translated(cause);
  }
}
