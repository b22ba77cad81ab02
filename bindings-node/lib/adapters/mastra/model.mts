/** A view of Mastra's model that is sent only what the rules allow, and whose replies are recorded. */

import { isBody } from "../../catalog.js";
import type { Run } from "../../run.js";
import type { Loose } from "../ai/compat.js";
import { gatedModel, type Marks } from "../ai/model.js";

/** A filter for the parts that the model gives. It gives the part that goes on, if any does. */
export type PartFilter = (part: Loose) => Promise<Loose | undefined>;

/** It keeps the model's class, by which Mastra knows its own models. `unlisted` are tools that the model is not offered. */
export function modelFor(model: Loose, runs: Run[], marks: Marks, filter: PartFilter, unlisted: string[]): Loose {
  // Where Mastra's router lacks a key, it gives no content, and a stream that has the error.
  const whole = {
    doStream: (request: Loose) => model.doStream(request),
    doGenerate: async (request: Loose) => ({ content: [], ...(await model.doGenerate(request)) }),
  };
  const gated = runs.reduceRight<Loose>((inner, run) => gatedModel(inner, run, marks), whole);
  const listed = (request: Loose) => ({
    ...request,
    tools: request.tools?.filter(({ name }: Loose) => !unlisted.includes(name)),
  });
  const filtered = (stream: ReadableStream<Loose>, each: PartFilter) => {
    const transform = async (part: Loose, out: TransformStreamDefaultController<Loose>) => {
      const passed = await each(part);
      if (passed) out.enqueue(passed);
    };
    return stream.pipeThrough(new TransformStream({ transform }));
  };

  const doStream = async (request: Loose) => {
    const result = await gated.doStream(listed(request));
    return { ...result, stream: filtered(result.stream, filter) };
  };
  // Mastra reads a generated answer from a stream that has one delta for each text, and was made before the gate saw it.
  const doGenerate = async (request: Loose) => {
    const result = await gated.doGenerate(listed(request));
    const texts: Loose[] = result.content.filter(({ type }: Loose) => type === "text");
    const screened = async (part: Loose) => {
      if (!part.type.startsWith("text-")) return filter(part);
      const { text, providerMetadata } = (part.type === "text-end" ? texts.shift() : texts[0]) as Loose;
      return { ...part, providerMetadata, ...(part.type === "text-delta" && { delta: text }) };
    };
    return { ...result, stream: filtered(result.stream, screened) };
  };
  const members: Loose = { doGenerate, doStream };
  // The model's other methods read private fields, which a view lacks.
  const get = (_: unknown, key: string) => {
    if (Object.hasOwn(members, key)) return members[key];
    return isBody(model[key]) && key !== "constructor" ? model[key].bind(model) : model[key];
  };
  return new Proxy(model, { get });
}
