/** Self-tests and aids to patching for the adapters, which rest on details of their frameworks that a new version may change. */

import { CedarGateError } from "./errors.js";
import { host, runAsync, runNow, type Steps } from "./steps.js";
import { LOWEST } from "./versions.js";

/** Each probe is named for the detail that it tries, and passes by giving true. */
type Probes<Outcome> = Record<string, () => Outcome>;

const passed = new WeakSet<object>();

/** Throws with the name of the first probe that fails. Probes that have all passed are not run again. */
export function selfTest(packageName: string, probes: Probes<boolean>): void {
  runNow(tryAll(packageName, probes));
}

export function selfTestAsync(packageName: string, probes: Probes<boolean | PromiseLike<boolean>>): Promise<void> {
  return runAsync(tryAll(packageName, probes));
}

function* tryAll(packageName: string, probes: Probes<boolean | PromiseLike<boolean>>): Steps<void> {
  for (const [name, probe] of passed.has(probes) ? [] : Object.entries(probes)) {
    try {
      if ((yield* host(probe)) !== true) throw new Error("the probe did not give true");
    } catch (cause) {
      const message = `this version of \`${packageName}\` cannot be gated: it fails the self-test \`${name}\``;
      const lowest = LOWEST[packageName] ? `, or one between ${LOWEST[packageName]} and that` : "";
      const help = `use the version that the support table lists${lowest}`;
      throw new CedarGateError(message, { help, cause });
    }
  }
  passed.add(probes);
}

/** The highest prototype of an object that has this key, so that a patch there reaches every subclass. */
export function baseWith<T extends object>(sample: T, key: string): T {
  const above = Object.getPrototypeOf(sample);
  return key in Object(above) ? baseWith(above, key) : sample;
}

/** A view of an object with other members. Its getters run on the object itself, which may have private fields. */
export function overriding<T extends object>(target: T, members: Record<PropertyKey, unknown>): T {
  return new Proxy(target, { get: (_, key) => Reflect.get(Object.hasOwn(members, key) ? members : target, key) });
}
