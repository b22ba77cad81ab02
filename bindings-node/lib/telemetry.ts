/** Hands the core's spans and counts to the host's own OpenTelemetry SDK. */

import type * as OpenTelemetry from "@opentelemetry/api";
import { CedarGateError, messageOf, warn } from "./errors.js";
import { native } from "./native.js";

type Attributes = Record<string, string | boolean | string[]>;

/** One decision, as the core's `Telemetry` has it. Its times are in seconds. */
export interface Telemetry {
  name: string;
  start: number;
  end: number;
  failed: boolean;
  attributes: Attributes;
  counts: [counter: string, Attributes][];
}

export function emitter(): (told: Telemetry) => void {
  const { metrics, SpanStatusCode, trace } = loadApi();
  const exactly = (seconds: number): [number, number] => [Math.floor(seconds), Math.floor((seconds % 1) * 1e9)];
  return ({ name, start, end, failed, attributes, counts }) => {
    try {
      const span = trace.getTracer(native.TELEMETRY_SCOPE).startSpan(name, { attributes, startTime: exactly(start) });
      if (failed) span.setStatus({ code: SpanStatusCode.ERROR });
      span.end(exactly(end));
      // A meter that was taken before the host installed its provider would never record anything.
      const meter = metrics.getMeter(native.TELEMETRY_SCOPE);
      for (const [counter, counted] of counts) meter.createCounter(counter).add(1, counted);
    } catch (thrown) {
      warn(`telemetry failed: ${messageOf(thrown)}`);
    }
  };
}

/** Bundlers take a `require` inside `try` as optional, so an app without the package still builds. */
function loadApi(): typeof OpenTelemetry {
  try {
    return require("@opentelemetry/api");
  } catch (cause) {
    throw new CedarGateError("`telemetry` needs OpenTelemetry: run `npm install @opentelemetry/api`", { cause });
  }
}
