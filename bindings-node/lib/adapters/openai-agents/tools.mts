/** What the OpenAI Agents SDK keeps inside a function tool: the parsed arguments, and whether the body failed. */

import {
  type FunctionTool,
  getCurrentSpan,
  getCurrentTrace,
  NoopSpan,
  NoopTrace,
  type RunContext,
  type Span,
  tool,
  withTraceContext,
} from "@openai/agents";
import { CedarGateError } from "../../errors.js";

export type Invoke = FunctionTool["invoke"];
export type Details = Parameters<Invoke>[2];

const PARSED_INPUT = "openai.agents.functionToolParsedInputCallback";

/** The SDK shows the parsed arguments to a callback in the details, just before the body. */
export function watchingInput(details: Details, see: (parsed: unknown) => void): Details {
  const given: Record<PropertyKey, unknown> = details ?? {};
  const get = (_: object, key: PropertyKey) => {
    if (typeof key !== "symbol" || key.description !== PARSED_INPUT) return given[key];
    return (parsed: unknown) => {
      see(parsed);
      (given[key] as typeof see | undefined)?.(parsed);
    };
  };
  return new Proxy(given, { get });
}

/** Only `tool()` is known to stop at that callback. Any other `invoke` is itself the body. */
export function isMadeByTool(invoke: Invoke): boolean {
  return String(invoke).includes("FUNCTION_TOOL_TIMEOUT_ALREADY_ENFORCED");
}

/** What the body would get, or undefined if the input does not parse. The body is not reached. */
export async function parse(
  invoke: Invoke,
  context: RunContext,
  input: string,
): Promise<{ args: unknown } | undefined> {
  if (!isMadeByTool(invoke)) return parseJson(input);
  let found: { args: unknown } | undefined;
  const stop = new Error("the arguments have been read");
  const details = watchingInput({}, (args) => {
    found = { args };
    throw stop;
  });
  // After any error the SDK first looks at the signal. Stopping there too keeps the tool's `errorFunction` out of it.
  const quiet = (_: object, key: PropertyKey) => {
    if (key === "signal") throw stop;
    const isTimed = typeof key === "symbol" && /timeout/i.test(String(key.description));
    return isTimed || (details as Record<PropertyKey, unknown>)[key];
  };
  await invoke(context, input, new Proxy({}, { get: quiet })).catch(() => {});
  return found;
}

export function parseJson(input: string): { args: unknown } | undefined {
  try {
    return { args: JSON.parse(input || "{}") };
  } catch {
    return undefined;
  }
}

/** The SDK turns a body's error into an ordinary result, and tells only the current span. */
export function watchingFailure<T>(name: string, work: () => Promise<T>, onFailure: () => void): Promise<T> {
  const span = getCurrentSpan() ?? new NoopSpan({ type: "function", name, input: "", output: "" }, undefined as never);
  const setError: Span<never>["setError"] = (error) => {
    if (error.data?.tool_name === name) onFailure();
    span.setError(error);
  };
  const get = (_: object, key: PropertyKey) => {
    const member = key === "setError" ? setError : Reflect.get(span, key);
    return typeof member === "function" && key !== "constructor" ? member.bind(span) : member;
  };
  return withTraceContext(
    { trace: getCurrentTrace() ?? new NoopTrace(), span: new Proxy<typeof span>(span, { get }) },
    work,
  );
}

/** What a person answered about a call, if anything. */
export function answerTo(context: RunContext, agent: object, toolName: string, callId: string): boolean | undefined {
  const call = { toolName, callId, agent };
  return context.isToolApproved(call);
}

let verified: Promise<void> | undefined;

/** Both of the above rest on the SDK's insides, so they are tried on a tool of our own before any of the user's. */
export function verifySdk(): Promise<void> {
  verified ??= (async () => {
    let [runs, failures] = [0, 0];
    const parameters = { type: "object", properties: {}, required: [], additionalProperties: true } as never;
    const execute = () => Promise.reject(new Error(`run ${++runs}`));
    const { invoke } = tool({ name: "probe", description: "", parameters, strict: false, execute });
    const [read, bad] = [await parse(invoke, {} as RunContext, "{}"), await parse(invoke, {} as RunContext, "")];
    const work = () =>
      watchingFailure(
        "probe",
        () => invoke({} as RunContext, "{}"),
        () => failures++,
      );
    await withTraceContext(undefined, work);
    if (!read || bad || runs !== 1 || failures !== 1) {
      const help = "use a version that the docs list, and keep a bundler from minifying it";
      throw new CedarGateError("this build of `@openai/agents` cannot be gated", { help });
    }
  })();
  return verified;
}
