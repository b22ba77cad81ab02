/** Who approves a call. The SDK's own approval is a bare yes, so the people travel beside it in the run's state. */

import { AsyncLocalStorage } from "node:async_hooks";
import type { RunToolApprovalItem } from "@openai/agents";
import { approversIn, type By } from "../../approvers.js";
import { CedarGateError } from "../../errors.js";
import type { Approver } from "../../types.js";
import { insideOf, type State } from "./compat.mjs";

const NOTE = "cedargateApprovers";

type Named = [callId: string, person: Approver][];

/** Those of the state that resumes, which also serve the agents that it uses as tools. */
const resumed = new AsyncLocalStorage<Named>();

/** As `state.approve(item)`, and names who approves. Call it for each person, or give a list. */
export function approve(state: State, item: RunToolApprovalItem, options: { by: By | readonly By[] }): void {
  const [people, { response }] = [approversIn(options?.by), insideOf(state)];
  if (people.length === 0) throw new CedarGateError("`by` must be a principal, a name, or a list of those");
  if (!response) throw new CedarGateError("this state is not of a run that has paused");
  state.approve(item);
  const named = people.map((person) => [Object(item.rawItem).callId, person]);
  response.providerData = { ...response.providerData, [NOTE]: [...(response.providerData?.[NOTE] ?? []), ...named] };
}

/** @internal They are taken out of the state, or a later pause would save them and renew their approvals. */
export function withApprovers<T>(state: State | undefined, start: () => T): T {
  const notes = state && insideOf(state).response?.providerData;
  const named: Named | undefined = notes?.[NOTE];
  if (!notes || !named) return start();
  delete notes[NOTE];
  return resumed.run(named, start);
}

/** @internal */
export function approversFor(callId: string | undefined): Approver[] {
  return (resumed.getStore() ?? []).filter(([own]) => own === callId).map(([, person]) => person);
}
