// Compiled and never run.

import { generateText, type LanguageModel, type ToolExecutionOptions, type ToolSet, tool } from "ai";
import { Gate, type Principal } from "cedargate";
import { z } from "zod";

declare const model: LanguageModel;

const tools = {
  refund: tool({ inputSchema: z.object({ amount: z.number() }), execute: async ({ amount }) => ({ paid: amount }) }),
};
const gated = Gate.fromRules("", tools).wrap(tools, {
  principal: (options: ToolExecutionOptions<{ user?: Principal }>) => options.context.user,
  session: ({ context }) => context.chatId,
});

const session = Gate.fromRules("", tools).session("s", { id: "a" });
session.check("refund", {});
// @ts-expect-error the keys of the SDK's tools are their names
session.check("refnud", {});
declare const fromServer: ToolSet;
Gate.fromRules("", fromServer).session("s", { id: "a" }).check("anything", {});

const { staticToolResults } = await generateText({ model, tools: gated, prompt: "" });
export const paid: number = staticToolResults[0].output.paid;
// @ts-expect-error wrapped tools keep their result's type
export const wrong: string = staticToolResults[0].output.paid;
