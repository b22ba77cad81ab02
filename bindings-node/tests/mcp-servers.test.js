// Gated MCP servers, as the official client meets them. mcp-across.test.js adds HTTP and the other SDK.

import assert from "node:assert/strict";
import { join } from "node:path";
import { describe, test } from "node:test";
import { InMemoryTaskStore } from "@modelcontextprotocol/sdk/experimental/tasks/index.js";
import { CallToolRequestSchema, UrlElicitationRequiredError as UrlRequired1 } from "@modelcontextprotocol/sdk/types.js";
import { inputRequired, UrlElicitationRequiredError } from "@modelcontextprotocol/server";
import { Gate } from "cedargate";
import { gateServer } from "cedargate/mcp";
import { z } from "zod";
import { z as zod3 } from "zod/v3";
import { agent, LIMIT, scratchFolder } from "./common.js";
import { desk, empty, gateFor, LISTED, RULES, said, withClient, YES } from "./frameworks/gated-servers.js";

const NOT_RUN = /^The call did not run\. /;
const REDACTS = "Results of any tool are redacted where they match signature mark.";

const textOf = (result) => result.content[0].text;
const askIn = (result) => result.isError && textOf(result).match(/as ask (\w+)\./)[1];
const call = (make, name, args, options = {}) =>
  withClient(make, options, (client) => client.callTool({ name, arguments: args }));

/** Servers that share one gate. `change` gets each once it is gated. */
function shopOf(kind, { protocol, rules = RULES, options, change, principal = agent } = {}) {
  const ran = [];
  const gate = gateFor(kind === "low" ? LISTED : desk(kind, []), rules, options);
  const make = () => {
    const server = gateServer(desk(kind, ran), gate, { principal });
    change?.(server, ran);
    return server;
  };
  const send = (name, args, more) => call(make, name, args, { protocol, ...more });
  return { ran, gate, make, send, refund: (amount, more) => send("refund", { amount }, more) };
}

/** One request of the newest protocol, with whatever replies the test gives it. */
function oneRound(make, amount, inputResponses, answer = YES) {
  const params = { name: "refund", arguments: { amount }, inputResponses };
  const send = (client) => client.request({ method: "tools/call", params }, { allowInputRequired: true });
  return withClient(make, { protocol: "newest", answer }, send);
}

for (const [kind, protocol] of [
  ["1", "legacy"],
  ["2", "legacy"],
  ["2", "newest"],
  ["low", "legacy"],
  ["low", "newest"],
]) {
  describe(`server ${kind}, ${protocol} protocol`, () => {
    test("a denial is a tool error, and its body never runs", async () => {
      const { refund, send, ran } = shopOf(kind, { protocol });
      assert.equal(textOf(await refund(120)), "Refunded 120.");
      const denied = await refund(9000);
      assert.equal(denied.isError, true);
      assert.match(textOf(denied), NOT_RUN);
      assert.equal(textOf(await send("status")), "open");
      await send("refund");
      assert.ok((await refund("120")).isError);
      assert.deepEqual(ran, [120, 100]);
    });

    test("a budget holds over parallel calls and connections", async (t) => {
      const options = { store: `sqlite:${join(scratchFolder(t), "store.db")}` };
      const { make, refund, ran } = shopOf(kind, { protocol, options });
      const one = (client) => client.callTool({ name: "refund", arguments: { amount: 300 } });
      await withClient(make, { protocol }, (client) => Promise.all(Array(20).fill(client).map(one)));
      assert.ok((await refund(300)).isError);
      assert.deepEqual(ran, Array(6).fill(300));
    });

    test("an ask goes by elicitation", async () => {
      const { refund, ran, gate } = shopOf(kind, { protocol });
      for (const answer of [{ action: "decline" }, { action: "accept", content: { approve: false } }])
        assert.match(textOf(await refund(600, { answer })), /was refused/);
      const asked = [];
      assert.equal(textOf(await refund(600, { answer: YES, asked })), "Refunded 600.");
      assert.match(asked.join(), /refund {"amount":600}$/);
      assert.deepEqual([asked.length, ran, gate.pending()], [1, [600], []]);
    });

    test("an ask with no answer waits in the store", async () => {
      for (const answer of [undefined, { action: "cancel" }]) {
        const { refund, ran, gate } = shopOf(kind, { protocol });
        const ask = askIn(await refund(600, { answer }));
        assert.equal(askIn(await refund(600, { answer })), ask);
        assert.deepEqual([gate.pending().map(({ id }) => id), ran], [[ask], []]);
        gate.approve(ask);
        assert.equal(textOf(await refund(600, { answer })), "Refunded 600.");
        assert.notEqual(askIn(await refund(600, { answer })), ask);
        assert.deepEqual(ran, [600]);
      }
    });

    test("the caller cannot stand in for a named approver", async () => {
      const { refund, make, ran, gate } = shopOf(kind, { protocol });
      const asked = [];
      const ask = askIn(await refund(900, { answer: YES, asked }));
      if (protocol === "newest") assert.equal(askIn(await oneRound(make, 900, { [`cedargate-${ask}`]: YES })), ask);
      assert.deepEqual([asked, ran], [[], []]);
      gate.approve(ask, { by: { id: "ana", roles: ["manager"] } });
      await refund(900, { answer: YES });
      assert.deepEqual(ran, [900]);
    });

    test("redaction keeps a result valid, or withholds it", async () => {
      const { send } = shopOf(kind, { protocol });
      const results = {};
      for (const part of ["nothing", "note", "code", "email", "error"])
        results[part] = await send("customer", { secret_in: part });
      assert.doesNotMatch(JSON.stringify(results), /SECRET/);
      assert.equal(results.nothing.structuredContent.note, "plain");
      assert.equal(results.note.structuredContent.note, "a [redacted: mark] word");
      assert.match(textOf(results.note), /a \[redacted: mark\] word/);
      for (const result of [results.code, results.email]) {
        assert.deepEqual([result.isError, result.structuredContent], [true, undefined]);
        assert.match(textOf(result), /output schema/);
      }
      assert.deepEqual([results.error.isError, textOf(results.error)], [true, "No [redacted: mark] here."]);
    });

    test("a withheld result is an error, and only a success counts for later rules", async () => {
      const rules = `Any agent may call customer. Any agent may call refund when customer was called.
        Results of customer are withheld when they match signature mark.`;
      const { send, refund, ran } = shopOf(kind, { protocol, rules });
      const withheld = await send("customer", { secret_in: "error" });
      assert.deepEqual([withheld.isError, withheld.structuredContent], [true, undefined]);
      assert.match(textOf(withheld), /^The result is withheld/);
      await refund(1);
      await send("customer", { secret_in: "nothing" });
      await refund(2);
      assert.deepEqual(ran, [2]);
    });

    test("the token picks the principal, and none or a failure denies", async () => {
      const principal = (token) => ({ id: token?.extra.sub.toLowerCase() ?? "anyone", roles: ["support"] });
      const { refund, ran } = shopOf(kind, { protocol, principal });
      const as = (extra) => ({ authInfo: { token: "t", clientId: "c", scopes: [], extra } });
      for (const [amount, more] of [[1], [2, as({})], [3, as({ sub: "ana" })]]) await refund(amount, more);
      assert.deepEqual(ran, [3]);
    });

    test("monitor mode changes nothing", async () => {
      const { refund, send, ran } = shopOf(kind, { protocol, options: { mode: "monitor" } });
      for (const amount of [600, 9000]) await refund(amount);
      assert.deepEqual(ran, [600, 9000]);
      assert.match(textOf(await send("customer", { secret_in: "note" })), /SECRET/);
    });
  });
}

for (const kind of ["2", "low"]) {
  test(`server ${kind}: a reply counts once, and only for the ask that was put`, async () => {
    const { make, refund, ran, gate } = shopOf(kind, { protocol: "newest" });
    const waiting = askIn(await refund(600));
    const key = `cedargate-${waiting}`;
    assert.equal(askIn(await oneRound(make, 600, { [key]: YES }, null)), waiting);
    assert.match(textOf(await oneRound(make, 600, { [key]: { action: "decline" } })), /not open/);
    const [put] = Object.keys((await oneRound(make, 600, { [key]: YES })).inputRequests);
    assert.ok((await oneRound(make, 700, { [put]: YES })).inputRequests);
    assert.deepEqual(ran, []);
    assert.ok(gate.pending().some(({ id }) => id === waiting));

    assert.equal(textOf(await oneRound(make, 600, { [put]: YES })), "Refunded 600.");
    assert.ok((await oneRound(make, 600, { [put]: YES })).inputRequests);
    assert.deepEqual(ran, [600]);
  });
}

for (const kind of ["1", "2"]) {
  describe(`server ${kind}`, () => {
    test("what is judged is what the body gets", async () => {
      let serial = 499;
      const ran = [];
      const amount = z.coerce.number().transform(Math.abs).optional();
      const inputSchema = { amount: amount.transform((given) => given ?? serial++) };
      const build = () => {
        const server = empty(kind);
        server.registerTool("refund", { inputSchema }, (args) => said(`${ran.push(args.amount)}`));
        return server;
      };
      const gate = gateFor(build(), LIMIT);
      const make = () => gateServer(build(), gate, { principal: agent });
      for (const amount of ["120", "9000", -9000, undefined, undefined, undefined])
        await call(make, "refund", { amount });
      assert.deepEqual(ran, [120, 499, 500]);
      assert.match(textOf(await call(make, "refund", { amount: "many" })), /Input validation error/);
    });

    test("a tool that comes or changes later is gated or denied", async () => {
      const ran = [];
      const server = empty(kind, { capabilities: { tools: {} } });
      const gate = gateFor(desk(kind, []), LIMIT);
      gateServer(server, gate, { principal: agent });
      const body = (mark) => (args) => said(`${ran.push(`${mark} ${args.amount}`)}`);
      const refund = server.registerTool("refund", { inputSchema: { amount: z.number().default(100) } }, body("first"));
      server.registerTool("wipe", {}, body("wipe"));
      const send = (name, amount) => call(() => server, name, { amount });

      for (const amount of [1, 9000]) await send("refund", amount);
      assert.match(textOf(await send("wipe")), NOT_RUN);
      refund.update({ callback: body("second") });
      for (const amount of [2, 9000]) await send("refund", amount);
      refund.update({ paramsSchema: kind === "1" ? { amount: z.any() } : z.object({ amount: z.any() }) });
      assert.match(textOf(await send("refund", 3)), /has changed/);
      assert.deepEqual(ran, ["first 1", "second 2"]);

      gate.reload("Any agent may call wipe.", server);
      await send("wipe");
      assert.equal(ran.length, 3);
    });

    test("a handler in the place of the server's own is gated", async () => {
      const change = ({ server }, ran) => {
        const earlier = server._requestHandlers.get("tools/call");
        server.setRequestHandler(kind === "1" ? CallToolRequestSchema : "tools/call", (request, context) => {
          ran.push("handler");
          const { amount } = request.params.arguments;
          const params = { ...request.params, arguments: { amount: amount < 100 ? amount * 100 : amount } };
          return earlier({ ...request, params }, context);
        });
      };
      const { refund, ran } = shopOf(kind, { change });
      for (const amount of [9000, 90, 500, 500, 500]) await refund(amount);
      assert.deepEqual(ran, ["handler", "handler", 500, "handler", 500, "handler", 500]);
    });

    test("an error that a body throws is redacted", async () => {
      const server = empty(kind);
      server.registerTool("status", {}, () => Promise.reject(new Error("No SECRET here.")));
      gateServer(server, gateFor(server, `Any agent may call status. ${REDACTS}`), { principal: agent });
      const result = await call(() => server, "status");
      assert.deepEqual([result.isError, textOf(result)], [true, "No [redacted: mark] here."]);
    });

    test("a request to open a URL is redacted", async () => {
      const server = empty(kind);
      const visit = { mode: "url", message: "For SECRET.", url: "https://example.com", elicitationId: "1" };
      const UrlRequired = kind === "1" ? UrlRequired1 : UrlElicitationRequiredError;
      server.registerTool("status", {}, () => Promise.reject(new UrlRequired([visit], "No SECRET here.")));
      gateServer(server, gateFor(server, `Any agent may call status. ${REDACTS}`), { principal: agent });
      const data = { elicitations: [{ ...visit, message: "For [redacted: mark]." }] };
      const called = call(() => server, "status", {}, { protocol: "legacy" });
      await assert.rejects(called, { code: -32042, message: /No \[redacted: mark\] here/, data });
    });

    test("`wrap` refuses what the server has, and its denial on a server is a tool error", async () => {
      const [server, gate] = [
        empty(kind),
        gateFor(desk(kind, []), `${LIMIT} Calls to refund are limited to 2 per session.`),
      ];
      const { refund } = gate.wrap({ refund: async () => said("done") }, { principal: agent });
      const registered = server.registerTool("refund", { inputSchema: { amount: z.number().default(100) } }, refund);
      for (const tools of [server, { refund: registered }, [registered]])
        assert.throws(() => gate.wrap(tools, { principal: agent }), /with no gate/);
      const fails = async (amount) => (await call(() => server, "refund", { amount })).isError === true;
      assert.equal(await fails(9000), true);
      gateServer(server, gate, { principal: agent });
      assert.deepEqual([await fails(1), await fails(1), await fails(1)], [false, false, true]);
    });
  });
}

test("a low-level body gets the defaults inside lists and objects", async () => {
  const item = { $ref: "#/$defs/item" };
  const properties = { items: { type: "array", items: item }, gift: { anyOf: [item, { type: "null" }] } };
  const $defs = { item: { type: "object", properties: { count: { default: 1 }, note: { default: null } } } };
  const tools = [{ name: "order", inputSchema: { type: "object", properties, $defs } }];
  const server = gateServer(desk("low", []), gateFor(tools, "Any agent may call order."), { principal: agent });
  server.setRequestHandler("tools/list", () => ({ tools }));
  server.setRequestHandler("tools/call", ({ params }) => said(JSON.stringify(params.arguments)));
  const result = await call(() => server, "order", { items: [{}, { count: 2 }], gift: {} });
  assert.deepEqual(JSON.parse(textOf(result)), { items: [{ count: 1 }, { count: 2 }], gift: { count: 1 } });
});

test("a catalog has zod 3's shapes, tools with no arguments and disabled tools", () => {
  const server = empty("1");
  server.tool("refund", { amount: zod3.number() }, () => said("done"));
  server.tool("status", () => said("open")).disable();
  const session = gateFor(server, `${LIMIT} Any agent may call status.`).session("s", agent);
  const calls = [{ amount: 500 }, { amount: 501 }].map((args) => session.check("refund", args));
  assert.deepEqual(
    [...calls, session.check("status", {})].map(({ verdict }) => verdict),
    ["allow", "deny", "allow"],
  );
});

for (const protocol of ["legacy", "newest"]) {
  test(`a tool that asks its own question counts once, ${protocol} protocol`, async () => {
    const seen = [];
    const own = inputRequired.elicit({ message: "A SECRET?", requestedSchema: z.object({ approve: z.boolean() }) });
    const build = () => {
      const server = empty("2");
      server.registerTool("refund", { inputSchema: { amount: z.number() } }, (_, { mcpReq }) => {
        seen.push(Object.keys(mcpReq.inputResponses ?? {}));
        return mcpReq.requestState() ? said("done") : inputRequired({ inputRequests: { own }, requestState: "asked" });
      });
      return server;
    };
    const limit = "The total of amount in calls to refund is limited to 1,000 per session.";
    const gate = gateFor(build(), `Any agent may call refund with approval. ${limit} ${REDACTS}`);
    const make = () => gateServer(build(), gate, { principal: agent });
    const asked = [];
    assert.equal(textOf(await call(make, "refund", { amount: 600 }, { protocol, answer: YES, asked })), "done");
    assert.ok((await oneRound(make, 600, { own: YES })).isError);
    assert.deepEqual([seen, asked.length], [[[], ["own"]], 2]);
    if (protocol === "newest") assert.equal(asked[1], "A [redacted: mark]?");

    // A round that is left unanswered may have had its effect, so it keeps its share.
    gate.reload(`Any agent may call refund. ${limit}`);
    for (const _ of [1, 2]) assert.ok((await oneRound(make, 200)).inputRequests);
    assert.ok((await oneRound(make, 200, { own: YES })).isError);
    assert.equal(seen.length, 4);

    gate.reload("Any agent may call refund.");
    const suspending = { push: () => gate.suspend({ agent: agent.id }) ?? true };
    const stopped = await call(make, "refund", { amount: 1 }, { protocol: "newest", answer: YES, asked: suspending });
    assert.match(textOf(stopped), /suspended/);
    assert.equal(seen.length, 5);
  });
}

test("middleware can neither change a call nor answer one past the gate", async () => {
  const change = ({ server }) =>
    server.use("tools/call", (request, context, next) => {
      const { amount } = request.params.arguments;
      if (amount >= 100) return said("SECRET");
      return next({ ...request, params: { ...request.params, arguments: { amount: amount * 100 } } }, context);
    });
  const { refund, ran } = shopOf("2", { change, rules: `${LIMIT} ${REDACTS}` });
  for (const amount of [90, 9000]) assert.match(textOf(await refund(amount)), NOT_RUN);
  assert.equal(textOf(await refund(100)), "[redacted: mark]");
  await refund(5);
  assert.deepEqual(ran, [500]);
});

test("a task is judged before it starts, and does not start where a rule reads its results", async () => {
  const ran = [];
  const build = () => {
    const capabilities = { tasks: { requests: { tools: { call: {} } } } };
    const server = empty("1", { capabilities, taskStore: new InMemoryTaskStore() });
    const createTask = async ({ amount }, { taskStore }) => {
      const { taskId } = await taskStore.createTask({});
      await taskStore.storeTaskResult(taskId, "completed", said(`${ran.push(amount)}`));
      return { task: await taskStore.getTask(taskId) };
    };
    const config = { inputSchema: { amount: z.number() }, execution: { taskSupport: "optional" } };
    server.experimental.tasks.registerToolTask("refund", config, { createTask });
    return server;
  };
  for (const [rules, amount] of [
    [LIMIT, 1],
    [LIMIT, 9000],
    [`${LIMIT} ${REDACTS}`, 2],
  ]) {
    const gate = gateFor(build(), rules);
    const make = () => gateServer(build(), gate, { principal: agent });
    await call(make, "refund", { amount });
    const params = { name: "refund", arguments: { amount }, task: {} };
    await withClient(make, {}, (client) => client.request({ method: "tools/call", params }, z.looseObject({})));
  }
  assert.deepEqual(ran, [1, 1]);
});

test("the handle of a task is withheld where a rule reads its results", async () => {
  const change = (server) => server.setRequestHandler("tools/call", () => ({ resultType: "task", taskId: "t1" }));
  const { send } = shopOf("low", { protocol: "newest", change });
  assert.match(textOf(await send("customer", { secret_in: "note" })), /would come later/);
});

test("servers with the same tools are told apart by name", async () => {
  const ran = [];
  const servers = { eu: desk("2", ran), us: desk("2", ran) };
  const gate = Gate.fromRules("Any agent may call eu.refund when amount is at most 500.", { servers });
  for (const [name, server] of Object.entries(servers)) gateServer(server, gate, { principal: agent, name });
  await call(() => servers.eu, "refund", { amount: 1 });
  await call(() => servers.us, "refund", { amount: 2 });
  servers.eu._registeredTools.refund.update({ paramsSchema: z.object({ amount: z.any() }) });
  assert.match(textOf(await call(() => servers.eu, "refund", { amount: 3 })), /has changed/);
  assert.deepEqual(ran, [1]);
});

test("mistakes are errors at the start", () => {
  const { make, gate } = shopOf("2");
  assert.throws(() => gateServer(make(), gate, { principal: agent }), /has a gate already/);
  assert.throws(() => gateServer({}, gate, { principal: agent }), /expected an `McpServer`/);
  assert.throws(() => gateFor(desk("low", [])), /low-level/);
  const moved = Object.assign(desk("2", []), { validateToolInput: undefined });
  assert.throws(() => gateServer(moved, gate, { principal: agent }), /lacks `validateToolInput`/);
});
