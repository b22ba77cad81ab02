// Compiled and never run. Each adapter's context has its framework's type, and the host's where the host states it.

import { Agent } from "@mastra/core/agent";
import { createTool } from "@mastra/core/tools";
import { Gate, type Principal } from "cedargate";
import { GatePlugin } from "cedargate/adk";
import * as ai from "cedargate/ai";
import { gateMiddleware, type RunConfig } from "cedargate/langchain";
import { gateAgent, toolsOf } from "cedargate/mastra";
import * as openai from "cedargate/openai-agents";
import { GateIntervention } from "cedargate/strands";

interface Desk {
  user: Principal;
  chat: string;
}
declare const gate: Gate<"refund">;

ai.withGate<Desk>(gate, {
  principal: ({ runtimeContext }) => runtimeContext.user,
  session: ({ options, headers, id }) => headers?.chat ?? id ?? options.chat,
});
ai.withGate<Desk, { tenant: string }>(gate, { principal: ({ options }) => ({ id: options.tenant }) });
ai.withGate(gate, { principal: ({ experimental_context }) => ({ id: experimental_context.user.id }) });
// @ts-expect-error the host's context has no such field
ai.withGate<Desk>(gate, { principal: ({ runtimeContext }) => runtimeContext.usr });
// @ts-expect-error the SDK has no such setting
ai.withGate(gate, { principal: ({ runtimeContxt }) => runtimeContxt.user });
// @ts-expect-error a session's id is text
ai.withGate(gate, { principal: null, session: ({ temperature }) => temperature });

gateMiddleware<Desk>(gate, {
  principal: ({ context }) => context.user,
  session: ({ configurable }) => configurable?.thread_id,
});
// @ts-expect-error the host's context has no such field
gateMiddleware<Desk>(gate, { principal: ({ context }) => context.usr });
gateMiddleware(gate, {
  principal: ({ context }: RunConfig<Desk>) => context.user,
  // @ts-expect-error one annotation gives the other functions their type
  session: ({ context }) => context.caht,
});

openai.withGate<Desk>(gate, { principal: ({ context }) => context.user, session: ({ agent }) => agent.name });
// @ts-expect-error a session's id is text
openai.withGate<Desk>(gate, { principal: null, session: ({ context }) => context.user });
// @ts-expect-error `onAsk` gets the same context
openai.withGate<Desk>(gate, { principal: null, onAsk: (_, { context }) => context.isManager });

new GateIntervention<Desk>(gate, { principal: ({ invocationState }) => invocationState.user });
// @ts-expect-error the host's state has no such field
new GateIntervention<Desk>(gate, { principal: ({ invocationState }) => invocationState.usr });

const tools = { refund: createTool({ id: "refund", description: "", execute: async () => "done" }) };
const agent = new Agent({ id: "desk", name: "desk", instructions: "", model: "a/b", tools });
gateAgent(agent, Gate.fromRules("", await toolsOf(agent)), {
  principal: ({ requestContext }) => requestContext.get("user"),
});
gateAgent<Desk>(agent, gate, {
  principal: ({ requestContext }) => requestContext.get("user"),
  session: ({ threadId }) => threadId,
});
// @ts-expect-error the host's request context has no such key
gateAgent<Desk>(agent, gate, { principal: ({ requestContext }) => requestContext.get("usr") });
// @ts-expect-error the keys of Mastra's tools are their names
Gate.fromRules("", tools).session("s", null).check("refnud", {});

new GatePlugin(gate, { principal: ({ userId }) => ({ id: userId }), session: ({ sessionId }) => sessionId });
// @ts-expect-error ADK's context has no such field
new GatePlugin(gate, { principal: ({ user }) => user });
