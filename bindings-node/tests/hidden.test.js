// Text that a rule hides, in every form in which a result or an error can carry it.

import assert from "node:assert/strict";
import { Readable } from "node:stream";
import { test } from "node:test";
import { inspect } from "node:util";
import { Gate } from "cedargate";
import { agent } from "./common.js";

const CARD = "4111 1111 1111 1111";
const OPEN = "Any agent may call any tool.";
const tools = ["lookup", "send"].map((name) => ({ name, inputSchema: { type: "object" } }));
const gates = {
  redacted: Gate.fromRules(`${OPEN} Results of lookup are redacted where they match signature pii.`, tools),
  withheld: Gate.fromRules(`${OPEN} Results of lookup are withheld when they match signature pii.`, tools),
};
const open = Gate.fromRules(OPEN, tools);
const labelling = Gate.fromRules(
  `${OPEN} Results of lookup are labelled card when they match signature pii.
  No agent may call send when the session is labelled card.`,
  tools,
);

const call = (gate, lookup, session) => gate.wrap({ lookup }, { principal: agent, session }).lookup({});
const outcome = (gate, lookup, session) => call(gate, async () => lookup(), session).catch((thrown) => thrown);

/** All that a host could show a model of a value. */
async function shown(value) {
  if (value?.then) return shown(await value);
  if (typeof value?.text === "function") return value.text();
  const parts = [];
  if (typeof value === "object" && value && !Array.isArray(value) && !ArrayBuffer.isView(value)) {
    if (value[Symbol.iterator] || value[Symbol.asyncIterator]) for await (const part of value) parts.push(part);
    else for (const part of Object.values(value)) parts.push(await shown(part));
  }
  const deep = inspect([value, parts], { depth: 9, showHidden: true, getters: true });
  return `${value} ${JSON.stringify(value)} ${deep}`.replace(/%20|\+/g, " ");
}

class Private {
  #text;
  constructor(text) {
    this.#text = text;
  }
  static read = (object) => object.#text;
}
class Printed extends Private {
  toString() {
    return Private.read(this);
  }
}
class Getter extends Private {
  get text() {
    return Private.read(this);
  }
}
class GetterAndField extends Getter {
  id = 7;
}
class Inspected extends Private {
  [inspect.custom]() {
    return Private.read(this);
  }
}

const results = {
  URLSearchParams: (text) => new URLSearchParams({ card: text }),
  URL: (text) => new URL(`https://shop.example/pay?card=${encodeURIComponent(text)}`),
  Headers: (text) => new Headers({ card: text }),
  "a Buffer of text": (text) => Buffer.from(`Card ${text}`),
  "a Buffer inside an object": (text) => ({ body: Buffer.from(text) }),
  "an object with `toString`": (text) => new Printed(text),
  "a plain object with `toString`": (text) => ({ id: 7, toString: () => text }),
  "an object with `toJSON` and `toString`": (text) => ({ toJSON: () => "a card", toString: () => text }),
  "a getter of a private field": (text) => new Getter(text),
  "a getter beside a field": (text) => [new GetterAndField(text)],
  "a custom inspection": (text) => new Inspected(text),
  "a property that is not enumerable": (text) => Object.defineProperty({}, "card", { value: text }),
  "an error that is returned": (text) => ({ error: new Error("Declined", { cause: text }) }),
};

const errors = {
  "a property": (text) => Object.assign(new Error("Declined"), { response: { body: text } }),
  "its name": (text) => Object.assign(new Error("Declined"), { name: text }),
  "its stack": (text) => Object.assign(new Error("Declined"), { stack: `at pay (${text})` }),
  "its cause": (text) => new Error("Declined", { cause: new Error("Inner", { cause: text }) }),
  "the last of many causes": (text) => [1, 2, 3, 4, 5].reduce((cause) => new Error("Declined", { cause }), text),
  "an AggregateError's errors": (text) => new AggregateError([new Error(text)], "Declined"),
  "a property that its `toJSON` omits": (text) => Object.assign(new Error("Declined"), { text, toJSON: () => ({}) }),
  "an object that is no error": (text) => ({ status: 402, body: text }),
  "an object with a message": (text) => ({ message: "Declined", body: text }),
  "a list": (text) => [{ text }],
};

const throwing = (make) => (text) => () => Promise.reject(make(text));
const cases = [
  ...Object.entries(results).map(([name, make]) => [`a result: ${name}`, (text) => () => make(text)]),
  ...Object.entries(errors).map(([name, make]) => [`an error: ${name}`, throwing(make)]),
];

for (const [name, bodyWith] of cases) {
  test(`${name} carries no hidden text, sets labels, and otherwise goes on as it is`, async () => {
    assert.ok((await shown(await outcome(open, bodyWith(CARD)))).includes(CARD), "the test can see the text");
    for (const gate of Object.values(gates)) {
      assert.ok(!(await shown(await outcome(gate, bodyWith(CARD)))).includes(CARD));
      const given = bodyWith("nothing much")();
      const [before, after] = [
        await Promise.resolve(given).catch((thrown) => thrown),
        await outcome(gate, () => given),
      ];
      assert.equal(after, before);
    }
    await outcome(labelling, bodyWith(CARD), name);
    assert.equal(labelling.session(name, agent).peek("send", {}).allowed, false);
  });
}

function* lines() {
  yield `Card ${CARD}`;
  yield "The end";
}

test("a promise, an iterator or a stream in a result cannot be scanned, so a rule that hides keeps it back", async () => {
  const lazy = [
    () => ({ rows: lines() }),
    () => ({ rows: [CARD].values() }),
    () => ({ card: Promise.resolve(CARD) }),
    () => [CARD].values(),
    () => Readable.from([CARD]),
    () => new Response(CARD),
    () => new Blob([CARD]),
  ];
  for (const make of lazy) {
    const given = make();
    assert.equal(await outcome(open, () => given), given);
    assert.ok((await shown(given)).includes(CARD));
    for (const gate of Object.values(gates)) assert.ok(!(await shown(await outcome(gate, make))).includes(CARD));
  }
});

test("each value that a generator yields is screened, and sets labels", async () => {
  async function* later() {
    yield* lines();
  }
  function* inCleanUp() {
    try {
      yield "The start";
    } finally {
      yield CARD;
    }
  }
  for (const body of [lines, later, () => lines(), async () => lines(), async () => later()]) {
    const all = async (gate, session) => {
      const values = [];
      for await (const value of await call(gate, body, session)) values.push(value);
      return values;
    };
    assert.deepEqual(await all(gates.redacted), ["Card [redacted: pii]", "The end"]);
    assert.match((await all(gates.withheld)).join("|"), /^The result is withheld by .*\|The end$/);
    labelling.session("yields", agent).end();
    await all(labelling, "yields");
    assert.equal(labelling.session("yields", agent).peek("send", {}).allowed, false);
  }
  const values = call(gates.redacted, inCleanUp);
  assert.deepEqual([values.next().value, values.return().value], ["The start", "[redacted: pii]"]);
});

test("a redacted copy shows no more than the original's JSON, and an error keeps its message", async () => {
  const row = Object.assign(new GetterAndField("a password"), { card: CARD });
  assert.deepEqual(await outcome(gates.redacted, () => row), { id: 7, card: "[redacted: pii]" });
  const error = await outcome(gates.withheld, throwing(errors["its cause"])(CARD));
  assert.equal(error.message, "Declined");
});

test("`session.record` screens the same forms", () => {
  const session = gates.redacted.session("s", agent);
  const record = (result) => session.record(session.check("lookup", {}), result).content;
  assert.deepEqual(record(results.URLSearchParams(CARD)), { card: "[redacted: pii]" });
  assert.equal(record(Buffer.from(`Card ${CARD}`)), "Card [redacted: pii]");
  assert.deepEqual(record(new GetterAndField(CARD)), { id: 7 });
});

test("where no rule scans a tool's results, no getter of a class runs", async () => {
  let reads = 0;
  class Lazy {
    get rows() {
      return ++reads;
    }
  }
  await outcome(open, () => new Lazy());
  await gates.redacted.wrap({ send: async () => new Lazy() }, { principal: agent }).send({});
  assert.equal(reads, 0);
});

const connection = () => ({ ready: Promise.resolve(), socket: Readable.from([]), header: Buffer.from([0, 255]) });
const ordinary = {
  "a row that holds its connection": () =>
    Object.defineProperty({ id: 7 }, "db", { value: { ...connection(), user: CARD } }),
  "a row with a getter for its connection": () => new GetterAndField(connection()),
  "counts by number": () => ({ counts: { ...[200, 7, 0, 1, 1, 1, 1, 1, 1] } }),
  "an error that holds its response": () =>
    Object.assign(new Error("Not found"), connection(), { response: new Response("") }),
  "a page of rows that can be iterated": () => new Page(["nothing much"]),
};

class Page {
  constructor(rows) {
    this.rows = rows;
  }
  [Symbol.iterator]() {
    return this.rows.values();
  }
}

for (const [name, make] of Object.entries(ordinary)) {
  test(`${name} goes on as it is, and sets no label`, async () => {
    const value = make();
    const body = () => (value instanceof Error ? Promise.reject(value) : value);
    for (const gate of [...Object.values(gates), labelling]) assert.equal(await outcome(gate, body, name), value);
    assert.equal(labelling.session(name, agent).peek("send", {}).allowed, true);
  });
}

test("hidden text is still found in those", async () => {
  for (const make of [
    () => new Page([CARD]),
    () => Promise.reject(Object.assign(new Error("Declined"), { body: Promise.resolve(CARD) })),
    () => Promise.reject(Object.assign(new Error("Declined"), { body: Buffer.from(`\0 ${CARD}`) })),
  ]) {
    for (const gate of Object.values(gates)) {
      const value = await outcome(gate, make);
      assert.ok(value.body === undefined && !inspect(value).includes(CARD));
    }
  }
});

test("bytes that a tool has written as JSON are scanned as text", async () => {
  for (const bytes of [Buffer.from(CARD), new TextEncoder().encode(CARD)]) {
    const body = () => JSON.parse(JSON.stringify({ bytes }));
    assert.deepEqual(await outcome(gates.redacted, body), { bytes: "[redacted: pii]" });
    assert.match((await outcome(gates.withheld, body)).message, /withheld/);
  }
});
