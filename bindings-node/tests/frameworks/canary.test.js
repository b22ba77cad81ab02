// Plants a token wherever a rule can hide it, and looks for it in all that the model, the log and the store get.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { inspect } from "node:util";
import { needsNode, readJson } from "../common.js";
import { FRAMEWORKS } from "./every.js";
import { FOLDER, start } from "./runner.js";

const PLAN = readJson(join(FOLDER, "canary.json"));
const SEED = process.env.CEDARGATE_SEED ?? "1";
const bytesFor = (purpose) => createHash("sha256").update(`${SEED} ${purpose}`).digest();
const DIGITS = bytesFor("canary").toString("hex", 0, 12);
const CANARY = `Canary${DIGITS}`;

const asText = (value) => (typeof value === "string" ? value : inspect(value, { depth: null }));

/** It has no properties to read, and shows its content only when it is serialised. */
class Private {
  #content;
  constructor(content) {
    this.#content = content;
  }
  toJSON() {
    return { token: this.#content };
  }
}

// Each puts a value inside another. A history can keep the plain ones as they were written.
const PLAIN = {
  field: (inner) => ({ status: "known", token: inner }),
  list: (inner) => [1, inner, null],
  key: (inner) => ({ [asText(inner)]: true }),
  text: (inner) => `Line one.\nThe token is ${asText(inner)}, señor.`,
  json: (inner) => JSON.stringify({ token: inner }),
};
const OBJECTS = {
  buffer: (inner) => Buffer.from(asText(inner)),
  bytes: (inner) => new Uint8Array([255, 0, ...Buffer.from(asText(inner))]),
  map: (inner) => new Map([["token", inner]]),
  set: (inner) => new Set([inner]),
  instance: (inner) => Object.assign(new (class Record {})(), { token: inner }),
  getter: (inner) => Object.defineProperty({}, "token", { enumerable: true, get: () => inner }),
  private: (inner) => new Private(inner),
  url: (inner) => new URL(`https://example.com/?token=${asText(inner).replaceAll("\n", " ")}`),
  parameters: (inner) => new URLSearchParams({ token: asText(inner) }),
  headers: (inner) => new Headers({ token: encodeURI(asText(inner)) }),
  *generator(inner) {
    yield* [inner, "last"];
  },
  async *"async generator"(inner) {
    yield* ["first", inner];
  },
  "error as a value": (inner) => Object.assign(new Error("It failed."), { response: inner }),
};
const ERRORS = {
  message: (inner) => new RangeError(`no such ${asText(inner)}`),
  name: (inner) => Object.assign(new Error("It failed."), { name: asText(inner) }),
  property: (inner) => Object.assign(new Error("It failed."), { response: inner }),
  cause: (inner) => new Error("It failed.", { cause: new Error("It failed too.", { cause: inner }) }),
  stack: (inner) => Object.assign(new Error("It failed."), { stack: `Error: It failed.\n    at ${asText(inner)}` }),
  aggregate: (inner) => new AggregateError([new Error(asText(inner))], "It failed."),
  "thrown text": asText,
  "thrown object": (inner) => ({ message: "It failed.", response: inner }),
};
const LAYERS = { ...PLAIN, ...OBJECTS, ...ERRORS };
/** A denial quotes what its rule has read, and the rules read the field `token`, which these have. */
const WITH_TOKEN = ["field", "json", "map", "instance", "getter", "private"];

/** Each layer alone, and then some at random around others. The outermost is the first. */
const SHAPES = Object.keys(LAYERS).map((name) => [name]);
for (let count = 0; count < 8; count++) {
  const [all, values] = [Object.keys(LAYERS), Object.keys({ ...PLAIN, ...OBJECTS })];
  SHAPES.push([all, values, values].map((names, depth) => names[bytesFor(count)[depth] % names.length]));
}

const planted = (shape) => shape.reduceRight((inner, name) => LAYERS[name](inner), CANARY);

/** Finds it in either case of letters, or in an encoding that a serialiser may choose for bytes. */
const FORMS = new RegExp(
  [
    [...DIGITS].join("\\0?"),
    Buffer.from(DIGITS).toString("hex").match(/../g).join("\\s*"),
    [...Buffer.from(DIGITS)].join("\\D+(?:\\d+\\D+)?"),
    ...[0, 1, 2].map((skip) => btoa(DIGITS.slice(skip, skip + 21))),
  ].join("|"),
  "i",
);

/** An agent on a SQLite store and a log. `found` has each place where the canary has been seen. */
class Trial {
  found = new Set();
  crashed = new Set();
  ran = [];

  static async start(context, hiding = [], log = "digests") {
    const trial = new Trial();
    const run = ({ name }) => {
      trial.ran.push(name);
      if (trial.shape[0] in ERRORS) throw planted(trial.shape);
      return planted(trial.shape);
    };
    const setup = { rules: [...PLAN.rules, ...hiding], store: "sqlite", log };
    return Object.assign(trial, { player: await start(context, setup, { lookup: { run }, showsAll: true }) });
  }

  async run(place, conversation, turns = [], prompt = "Go.") {
    const { requests, raises, ran } = await this.player.take({ conversation, turns, prompt });
    this.ran.push(...ran);
    // A framework cannot carry every shape. The test compares this with the runs that hide nothing.
    if (raises) this.crashed.add(place);
    if (requests.some((request) => FORMS.test(request))) this.found.add(place);
  }

  /** Gives each shape a conversation, and returns those of them that a history can keep. */
  async plant(seesMessages) {
    const histories = {};
    for (this.shape of SHAPES) {
      const name = this.shape.join(" of ");
      const isPlain = this.shape.every((layer) => layer in PLAIN || layer === "message");
      const denied = WITH_TOKEN.includes(this.shape[0]) ? [PLAN.denied] : [];
      await this.run(`result: ${name}`, name, [[{ lookup: { name: "ana" } }], ...denied]);
      if (!isPlain || !seesMessages) continue;
      const text = asText(planted(this.shape));
      await this.run(`prompt: ${name}`, name, [PLAN.denied.slice(0, 1), `You said: ${text}`], text);
      await this.run(`later turn: ${name}`, name);
      histories[name] = this.player.history[name];
    }
    return histories;
  }

  async resume(histories) {
    this.player.history = { ...histories };
    for (const name of Object.keys(histories))
      await this.run(`history: ${name}`, name, name === "field" ? [PLAN.denied] : []);
  }

  /** The files are read while the gate is open, as SQLite deletes its write-ahead log when it closes. */
  places() {
    const { folder } = this.player;
    const files = readdirSync(folder).filter((file) => FORMS.test(readFileSync(join(folder, file), "latin1")));
    return [...this.found, ...files.map((file) => `file: ${file}`)];
  }
}

for (const { name, node } of FRAMEWORKS) {
  test(`the canary in ${name}`, { skip: needsNode(node) }, async (t) => {
    const seesMessages = !(await import(`./${name}.js`)).lacks.messages;
    const control = await Trial.start({ name, t }, [], "content");
    const histories = await control.plant(seesMessages);
    await control.resume(histories);

    await t.test(`${name}: it is found where no rule hides it`, () => {
      const kinds = seesMessages ? ["result", "prompt", "later turn", "history"] : ["result"];
      const expected = kinds.flatMap((kind) => Object.keys(PLAIN).map((shape) => `${kind}: ${shape}`));
      const places = control.places();
      const missing = [...expected, "result: instance", "file: log.jsonl"].filter((place) => !places.includes(place));
      assert.deepEqual([missing, places.some((place) => place.startsWith("file: state.db"))], [[], true]);
    });

    for (const [how, hiding] of Object.entries(PLAN.hiding)) {
      await t.test(`${name}: it is nowhere once it is ${how}`, async (t) => {
        // One of the trials streams, which takes other paths through each framework.
        const context = { name, t, mode: how === "withheld" ? "stream" : "async" };
        const [trial, restarted] = [await Trial.start(context, hiding), await Trial.start(context, hiding)];
        await trial.plant(seesMessages);
        await restarted.resume(histories);
        const places = [...trial.places(), ...restarted.places()];
        assert.equal(places.length, 0, `it is in: ${places.join(", ")}`);
        // Nothing was hidden by ending a run, or by keeping the tool from running.
        const crashed = [...trial.crashed, ...restarted.crashed].filter((place) => !control.crashed.has(place));
        assert.equal(crashed.length, 0, `these runs failed: ${crashed.join(", ")}`);
        assert.deepEqual([...trial.ran, ...restarted.ran], Array(SHAPES.length).fill("ana"));
      });
    }
  });
}
