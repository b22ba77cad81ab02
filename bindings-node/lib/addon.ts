/** Finds the native module in the installed package. It is never bundled: `native.ts` loads it by name. */

import { existsSync } from "node:fs";
import { join } from "node:path";

/** Next.js reads these names to learn what a standalone build needs. It may copy the file without its `package.json`. */
const PACKAGES: Record<string, () => unknown> = {
  "darwin-arm64": () => require("cedargate-darwin-arm64/cedargate.node"),
  "darwin-x64": () => require("cedargate-darwin-x64/cedargate.node"),
  "linux-arm64": () => require("cedargate-linux-arm64/cedargate.node"),
  "linux-x64": () => require("cedargate-linux-x64/cedargate.node"),
  "win32-x64": () => require("cedargate-win32-x64/cedargate.node"),
};

/** A build from source puts the module beside this file. A release has it in a package for each platform. */
function load(): unknown {
  const platform = `${process.platform}-${process.arch}`;
  const path = join(__dirname, "cedargate.node");
  try {
    const release = PACKAGES[platform];
    return release && !existsSync(path) ? release() : require(path);
  } catch (cause) {
    const message =
      `cedargate cannot load its native module from ${path}, or from the package cedargate-${platform}. ` +
      "A release brings that package if it is installed on this platform, and without --omit=optional. " +
      "There is none for musl, as in Alpine. To build the module, install Rust (https://rustup.rs), then install " +
      "cedargate from git without --ignore-scripts, or run `npm install` in a checkout of it.";
    throw new Error(message, { cause });
  }
}

export const addon = load();
export const version: string = require("../../package.json").version;
