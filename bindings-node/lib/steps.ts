/** Work that is written once, as a generator, and runs either at once or without blocking the event loop. */

/** Something that may wait, in both of its forms. */
export interface Effect<T = unknown> {
  now(): T;
  later(): T | PromiseLike<T>;
}

export type Steps<T> = Generator<Effect, T, unknown>;

export function* perform<T>(effect: Effect<T>): Steps<T> {
  return (yield effect) as T;
}

export function runNow<T>(steps: Steps<T>): T {
  let next = steps.next();
  while (!next.done) {
    let value: unknown;
    try {
      value = next.value.now();
    } catch (thrown) {
      next = steps.throw(thrown);
      continue;
    }
    next = steps.next(value);
  }
  return next.value;
}

export async function runAsync<T>(steps: Steps<T>): Promise<T> {
  let next = steps.next();
  while (!next.done) {
    let value: unknown;
    try {
      value = await next.value.later();
    } catch (thrown) {
      next = steps.throw(thrown);
      continue;
    }
    next = steps.next(value);
  }
  return next.value;
}

export function isPromise(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | null | undefined)?.then === "function";
}

/** Calls a function that the user gave. In a synchronous run, a promise from it is a failure. */
export function host<T>(call: () => T | PromiseLike<T>): Steps<T> {
  const now = () => {
    const answer = call();
    if (!isPromise(answer)) return answer;
    answer.then(undefined, () => {});
    throw new Error("it gave a promise, which a synchronous call cannot wait for");
  };
  return perform({ now, later: call });
}

/** The same, with a deadline for a promise. Past it this throws, and aborts the signal. */
export function hostWithin<T>(milliseconds: number, call: (signal: AbortSignal) => T | PromiseLike<T>): Steps<T> {
  const stop = new AbortController();
  const later = () => {
    const answer = call(stop.signal);
    if (!isPromise(answer)) return answer;
    return new Promise<T>((resolve, reject) => {
      const timer = setTimeout(() => {
        reject(new Error(`it gave no answer within ${milliseconds} ms`));
        stop.abort();
      }, milliseconds);
      Promise.resolve(answer)
        .then(resolve, reject)
        .finally(() => clearTimeout(timer));
    });
  };
  return perform({ now: () => runNow(host(() => call(stop.signal))), later });
}
