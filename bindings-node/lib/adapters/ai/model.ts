/** A copy of the AI SDK's model that is sent only what the rules allow, and whose replies are recorded. */

import type { Run } from "../../run.js";
import { CALL_FREE } from "../history.js";
import type { Loose } from "./compat.js";
import { screened } from "./messages.js";

/** With no conversation id, what a later run must know travels in the provider metadata of the model's parts. */
export interface Marks {
  /** Names the run, so that an approval finds its session. */
  onCalls: object;
  /** True until the conversation makes a call. */
  isCallFree: boolean;
}

export function gatedModel(model: Loose, run: Run, marks: Marks): Loose {
  // A hidden tool stays in the SDK's set, so that a call to it reaches the gate.
  const request = async ({ prompt, tools, ...rest }: Loose) => ({
    ...rest,
    prompt: await screened(run, prompt),
    tools: tools && (await run.offered(tools, (tool: Loose) => (tool.type === "function" ? tool.name : undefined))),
  });
  const withMark = (part: Loose, mark: object) => {
    const cedargate = { ...part.providerMetadata?.cedargate, ...mark };
    return run.endsWithRun ? { ...part, providerMetadata: { ...part.providerMetadata, cedargate } } : part;
  };
  const markCall = (part: Loose) => {
    if (part.type !== "tool-call") return part;
    marks.isCallFree = false;
    return withMark(part, marks.onCalls);
  };
  const markText = (part: Loose) => (marks.isCallFree ? withMark(part, { [CALL_FREE]: true }) : part);

  const doGenerate = async (params: Loose) => {
    const result = await model.doGenerate(await request(params));
    const content: Loose[] = [];
    for (const part of result.content.map(markCall)) {
      content.push(part.type === "text" ? markText({ ...part, text: await run.reply(part.text) }) : part);
    }
    return { ...result, content };
  };
  const doStream = async (params: Loose) => {
    const result = await model.doStream(await request(params));
    let text = "";
    // The SDK keeps only the latest metadata of a text, so the mark must be added to that.
    let providerMetadata: unknown;
    // The end of a text waits for the next part, which shows whether a call may still follow.
    let textEnd: Loose | undefined;
    const watcher = new TransformStream<Loose, Loose>({
      async transform(part, out) {
        if (textEnd) out.enqueue(part.type === "finish" ? markText({ ...textEnd, providerMetadata }) : textEnd);
        if (part.type === "text-start") providerMetadata = undefined;
        if (part.type.startsWith("text-")) providerMetadata = part.providerMetadata ?? providerMetadata;
        if (part.type === "text-delta") text += part.delta;
        if (part.type === "text-end") {
          await run.reply(text);
          text = "";
        }
        textEnd = part.type === "text-end" && marks.isCallFree && run.endsWithRun ? part : undefined;
        if (!textEnd) out.enqueue(markCall(part));
      },
      flush: (out) => textEnd && out.enqueue(textEnd),
    });
    return { ...result, stream: result.stream.pipeThrough(watcher) };
  };
  const { specificationVersion, provider, modelId, supportedUrls } = model;
  return { specificationVersion, provider, modelId, supportedUrls, doGenerate, doStream };
}
