/** The lowest version of each framework that an adapter protects. npm is told no ranges, so they are enforced here. */

import { CedarGateError } from "./errors.js";

/** The conformance suite runs in each of these: `tests/lowest` has those that are older than the tests' own. */
export const LOWEST: Record<string, string> = {
  "@google/adk": "2.0.0",
  "@langchain/core": "1.2.13",
  "@langchain/langgraph": "1.4.13",
  "@mastra/core": "1.85.0",
  "@openai/agents": "0.16.1",
  "@strands-agents/sdk": "1.5.0",
  ai: "6.0.111",
  langchain: "1.5.14",
};

/** Takes the package's own `package.json`. Where that is read by a `require` of its name, a bundle holds it too. */
export function checkVersion({ name, version }: { name: string; version: string }): void {
  if (version.localeCompare(LOWEST[name] ?? "", "en", { numeric: true }) < 0) throw tooOld(name, version);
}

/** For a package that hides its `package.json`. `added` is an export that came with the lowest version. */
export function checkExport(name: string, exported: object, added: string): void {
  if (!(added in exported)) throw tooOld(name, `with no \`${added}\``);
}

function tooOld(name: string, which: string): CedarGateError {
  const help = `use \`${name}\` ${LOWEST[name]} or later`;
  return new CedarGateError(`\`${name}\` ${which} is too old to be gated`, { help });
}
