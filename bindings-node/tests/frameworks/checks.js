// The rows of the conformance suite that only JavaScript can express. A check gets the context that `play` takes.

import assert from "node:assert/strict";
import { z } from "zod";
import { LIMIT, relayed, skipOf } from "../common.js";
import { play, start } from "./runner.js";

const BUDGET = [
  "Any agent may call any tool.",
  "The total of amount in calls to refund is limited to 100 per session.",
];
const refunds = (...amounts) => amounts.map((amount) => [{ refund: { amount } }]);
const twenty = { turns: refunds(10), copies: 20 };

export const checks = {
  rewriting: {
    title: "Values are judged after a zod schema's rewriting, which happens once",
    needs: ["parsing"],
    check(context) {
      const schema = z.object({ amount: z.coerce.number().overwrite((euros) => euros * 100) });
      const steps = [{ turns: refunds(6, "5"), expect: { ran: [500], told: ["did not run.*600", "^done$"] } }];
      return play(context, { setup: { rules: [LIMIT] }, steps }, { refund: { schema } });
    },
  },
  unstable_values: {
    title: "A value that differs each time it is parsed runs as it was judged",
    needs: ["parsing"],
    async check(context) {
      const schema = z.object({ amount: z.number().overwrite(Math.random) });
      const player = await start(context, { rules: [LIMIT] }, { refund: { schema } });
      const { ran } = await player.take({ turns: refunds(5) });
      assert.deepEqual([ran.length, ran], [1, player.decisions.map(({ args }) => args.amount)]);
    },
  },
  changed_zod_schema: {
    title: "A zod schema that is not the proven one is denied, and that is logged",
    needs: ["parsing"],
    check(context) {
      const catalog = [{ name: "refund", inputSchema: { properties: { amount: { type: "integer" } } } }];
      const expect = { told: ["has changed at `amount`"], decisions: ["^deny error$"], logged: { "has changed": 1 } };
      const setup = { rules: [LIMIT], catalog, log: "content", refund: "with_note" };
      return play(context, { setup, steps: [{ turns: refunds(5), expect }] });
    },
  },
  synchronous_bodies: {
    title: "Limits hold for synchronous bodies too",
    async check(context) {
      let count = 0;
      await (await start(context, { rules: BUDGET }, { refund: { run: () => `${++count}` } })).take(twenty);
      assert.equal(count, 10);
    },
  },
  event_loop: {
    title: "The event loop is not blocked on a store",
    skip: skipOf("PostgreSQL"),
    async check(context) {
      const steps = [{ ...twenty, expect: { ran: Array(10).fill(10), reply: "The end" } }];
      await play(context, { setup: { rules: BUDGET }, steps }, { gate: (await relayed(context.t)).options });
    },
  },
};
