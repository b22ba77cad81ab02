// Compiled and never run. A misspelt tool name is an error wherever the catalog's type gives the names.

import { Gate, type Session, type Tools } from "cedargate";

const me = { id: "a" };
const inputSchema = { type: "object" };
const byName = { refund: { inputSchema }, "files.read": { inputSchema } };
const listed = [
  { name: "refund", inputSchema },
  { type: "function", function: { name: "send" } },
] as const;
declare const text: string;

const gate = Gate.fromRules("", byName);
const session = gate.session("s", me);
export const amount: number = session.check("refund", { amount: 5 }).args.amount;
session.check("local.refund", {});
session.check("files.read", {});
session.check(text, {});
session.check(`billing.${text}`, {});
session.check(text ? "refund" : "local.refund", {});
session.check<{ amount: number }>("refund", { amount: 5 });
export const checkOne = <Name extends keyof typeof byName>(name: Name) => session.check(name, {});
// @ts-expect-error misspelt
session.check("refnud", {});
// @ts-expect-error misspelt after a server's name
session.check("local.refnud", {});
// @ts-expect-error one of the two is misspelt
session.check(text ? "refund" : "refnud", {});
// @ts-expect-error misspelt
session.peek("refnud", {});
// @ts-expect-error misspelt
session.checkAsync("refnud", {});
// @ts-expect-error misspelt
session.peekAsync("refnud", {});
// @ts-expect-error a child has the same tools
session.child(me).check("refnud", {});
// @ts-expect-error a child has the same tools
(await session.childAsync(me)).check("refnud", {});

const fromList = (await Gate.fromRulesAsync("", listed)).session("s", me);
fromList.check("refund", {});
fromList.check("send", {});
// @ts-expect-error misspelt
fromList.check("sned", {});

const fromServers = Gate.fromRules("", { servers: { a: byName, b: { tools: [{ name: "now" }] } } }).session("s", me);
fromServers.check("a.refund", {});
fromServers.check("now", {});
// @ts-expect-error a server is no tool
fromServers.check("a", {});

const oddlyNamed = Gate.fromRules("", { tools: { inputSchema }, servers: { inputSchema } }).session("s", me);
oddlyNamed.check("servers", {});
// @ts-expect-error misspelt
oddlyNamed.check("server", {});

// A catalog whose type lacks some of its names takes any name.
const widened = [{ name: "refund", inputSchema }];
declare const untyped: Tools;
declare const record: Record<string, { inputSchema: object }>;
Gate.fromRules("", widened).session("s", me).check("other", {});
Gate.fromRules("", untyped).session("s", me).check("other", {});
Gate.fromRules("", record).session("s", me).check("other", {});
Gate.fromRules("", JSON.parse(text)).session("s", me).check("other", {});
Gate.fromRules("", "tools.json").session("s", me).check("other", {});
Gate.fromRules("", new URL(text)).session("s", me).check("other", {});
Gate.fromRules("", [...listed, ...widened])
  .session("s", me)
  .check("other", {});
Gate.fromRules("", { servers: { a: byName, b: "tools.json" } })
  .session("s", me)
  .check("other", {});
Gate.fromRules("", { jsonrpc: "2.0", result: { tools: widened } })
  .session("s", me)
  .check("other", {});

// A typed gate or session fits wherever a plain one is wanted.
const plain: Gate = gate;
plain.session("s", me).check("other", {});
export const checkAny = <Name extends string>(given: Session, name: Name) => given.check(name, {});
checkAny(session, "other");
export let replaced = gate;
replaced = Gate.load("draft");
