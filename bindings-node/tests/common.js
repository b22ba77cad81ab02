// What the test files share.

import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const here = fileURLToPath(new URL(".", import.meta.url));
export const root = join(here, "..", "..");
export const realCatalogs = join(root, "..", "shared", "catalogs");

export const agent = { id: "desk-1", roles: ["support"] };
export const LIMIT = "Agents with role support may call refund when amount is at most 500.";
export const refundSchema = {
  type: "object",
  properties: { amount: { type: "number" }, note: {} },
  required: ["amount"],
};
export const refundTools = [{ name: "refund", inputSchema: refundSchema }];

export function readJson(path) {
  return JSON.parse(readFileSync(path, "utf8"));
}

/** One of the project's catalogs, or a real server's from the folder beside the checkout, or else undefined. */
export function catalogNamed(name) {
  const path = [join(root, "tests", "catalogs"), realCatalogs].map((dir) => join(dir, `${name}.json`)).find(existsSync);
  return path && (readJson(path).servers ? path : { servers: { [name]: path } });
}

export function scratchFolder(t) {
  const folder = mkdtempSync(join(tmpdir(), "cedargate-"));
  t.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

export const STORES = ["memory", "SQLite", "PostgreSQL"];

/** Why a test that needs a solver is skipped, if it is. */
export const noSolver = !process.env.CVC5 && spawnSync("cvc5", ["--version"]).error && "skipped: there is no cvc5";

export function skipOf(store) {
  return (
    store === "PostgreSQL" && !process.env.CEDARGATE_TEST_POSTGRES && "skipped: CEDARGATE_TEST_POSTGRES is not set"
  );
}

export function needsNode(major) {
  return Number.parseInt(process.versions.node, 10) < major && `skipped: it needs Node ${major}`;
}

/** The options of a gate whose store is empty. */
export function freshStore(t, store) {
  if (store === "SQLite") return { store: `sqlite:${join(scratchFolder(t), "sessions.db")}` };
  if (store === "PostgreSQL") return { store: process.env.CEDARGATE_TEST_POSTGRES, namespace: randomUUID() };
  return { store: "memory" };
}

/**
 * A fresh PostgreSQL store behind a relay on this event loop, so that a step which blocked the loop could never end.
 * `hold` keeps requests back until `letGo`.
 */
export async function relayed(t) {
  const options = freshStore(t, "PostgreSQL");
  const url = new URL(options.store);
  const [target, sockets] = [{ host: url.hostname, port: url.port }, []];
  let wait = () => {};
  const relay = createServer({ noDelay: true }, (client) => {
    const server = connect({ ...target, noDelay: true });
    sockets.push(
      client.on("error", () => {}),
      server.on("error", () => {}),
    );
    client.on("data", async (bytes) => {
      await wait();
      server.write(bytes);
    });
    server.pipe(client);
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    for (const socket of sockets) socket.destroy();
    relay.close();
  });
  url.port = relay.address().port;
  const hold = () => {
    let letGo;
    const gone = new Promise((resolve) => {
      letGo = resolve;
    });
    const held = new Promise((resolve) => {
      wait = () => resolve() ?? gone;
    });
    return { held, letGo };
  };
  return { options: { ...options, store: url.href }, hold };
}

/** Keeps the warnings that are emitted during a test, and prints none. */
export function warningsOf(t) {
  const messages = [];
  t.mock.method(process, "emitWarning", (message) => messages.push(message));
  return messages;
}

export function runNode(args, options) {
  return spawnSync(process.execPath, args, { cwd: here, encoding: "utf8", ...options });
}

/** What `work` throws. */
export function thrownBy(work) {
  try {
    work();
  } catch (error) {
    return error;
  }
  throw new Error("nothing was thrown");
}
