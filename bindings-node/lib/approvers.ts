/** The people who answer an ask, as a host names them. */

import { isText } from "./inputs.js";
import type { Approver, Principal } from "./types.js";

/** A person who answers: a principal, or a name, which has no role. */
export type By = Principal | string;

/** @internal What a person said. */
export interface Answer {
  approved: boolean;
  by: Approver[];
}

const PRINCIPAL_KEYS = ["id", "roles", "task", "attributes"];

/** @internal Reads the `by` of an answer: a name, a principal or a list of those. Anything else names nobody. */
export function approversIn(by: unknown): Approver[] {
  return [by].flat().flatMap((given) => {
    const { id, roles } = isText(given) ? { id: given, roles: [] } : Object(given);
    return isText(id) ? [{ id, roles: Array.isArray(roles) ? roles.filter(isText) : [] }] : [];
  });
}

/** @internal What an interrupt was resumed with. Only `true`, or an object whose `approved` is, approves. */
export function answerOfResume(said: unknown): Answer {
  return { approved: said === true || Object(said).approved === true, by: approversIn(Object(said).by) };
}

/** @internal What `onAsk` gave. A record that merely has an `id`, such as that of a refusal, must not approve. */
export function answerOfOnAsk(said: unknown): Answer {
  const people = [said].flat().map(Object);
  const isPrincipal = (given: Record<string, unknown>) =>
    isText(given.id) && Array.isArray(given.roles) && Object.keys(given).every((key) => PRINCIPAL_KEYS.includes(key));
  const arePeople = people.length > 0 && people.every(isPrincipal);
  return { approved: said === true || arePeople, by: arePeople ? approversIn(people) : [] };
}
