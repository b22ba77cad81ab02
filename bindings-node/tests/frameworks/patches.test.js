// What the adapters for LangChain, OpenAI Agents, Strands and ADK do to their frameworks' classes, each in a new process.

import assert from "node:assert/strict";
import { test } from "node:test";
import { needsNode, runNode } from "../common.js";

/** `classes` are those that a gate patches. `attach` uses the adapter, and needs `privateName` of the first class. */
const ADAPTERS = {
  langchain: {
    classes: [
      ["@langchain/langgraph/remote", "RemoteGraph"],
      ["@langchain/core/tools", "StructuredTool"],
    ],
    attach: "adapter.gateMiddleware(gate, options)",
    privateName: "_streamIterator",
  },
  "openai-agents": {
    classes: [
      ["@openai/agents", "RunState"],
      ["@openai/agents", "Agent"],
    ],
    attach: 'await adapter.withGate(gate, options)(() => Promise.reject("started"))(new classes[1]({ name: "a" }), "")',
    privateName: "getToolSearchRuntimeTools",
  },
  strands: {
    classes: [["@strands-agents/sdk", "Agent"]],
    attach: "new adapter.GateIntervention(gate, options)",
    privateName: "_streamCore",
    node: 22,
  },
  adk: {
    classes: [["@google/adk", "BaseAgent"]],
    attach: "new adapter.GatePlugin(gate, options)",
    privateName: "handleBeforeAgentCallback",
  },
};

function outcome(name, { classes, attach }, change = "") {
  const program = `
    import { Gate } from "cedargate";
    const classes = await Promise.all(${JSON.stringify(classes)}.map(async ([from, name]) => (await import(from))[name]));
    ${change};
    const membersOf = ({ prototype }) => Object.values(Object.getOwnPropertyDescriptors(prototype)).map(({ value }) => value);
    const before = classes.map(membersOf);
    const patched = () => classes.map(membersOf).map((members, index) => members.some((one) => !before[index].includes(one)));
    const adapter = await import("cedargate/${name}");
    const afterImport = patched();
    const [gate, options] = [Gate.fromRules("Any agent may call a.", [{ name: "a", inputSchema: {} }]), { principal: null }];
    let error;
    try { ${attach}; } catch (thrown) { error = thrown.message; }
    console.log(JSON.stringify({ afterImport, afterAttach: patched(), error }));`;
  const { stdout, stderr } = runNode(["--input-type=module", "-e", program]);
  assert.ok(stdout, stderr);
  return JSON.parse(stdout);
}

for (const [name, adapter] of Object.entries(ADAPTERS)) {
  const skip = needsNode(adapter.node ?? 20);

  test(`${name}: importing the adapter patches nothing, and attaching a gate does`, { skip }, () => {
    const all = (value) => adapter.classes.map(() => value);
    assert.deepEqual(outcome(name, adapter), { afterImport: all(false), afterAttach: all(true) });
  });

  test(`${name}: a version that lacks a private name fails a self-test that names it`, { skip }, () => {
    const { error } = outcome(name, adapter, `classes[0].prototype.${adapter.privateName} = undefined`);
    assert.match(error, new RegExp(`fails the self-test \`\\w+\\.${adapter.privateName}\``));
  });
}
