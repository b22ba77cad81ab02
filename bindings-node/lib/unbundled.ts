/** Loads installed modules when the program runs, where a bundler would otherwise look for them as it builds. */

/** Node's own `require`, in a bundle of webpack's. */
declare const __non_webpack_require__: NodeJS.Require | undefined;

/** Turbopack writes paths from the project's root, which is some way above the running code. */
const TURBOPACK_ROOT = "/ROOT/";
const MOST_LEVELS = 12;

/** Gives undefined if there is no such module. A relative name starts from the bundle, if there is one. */
export function installed<T>(name: string): T | undefined {
  return unlessMissing(() =>
    typeof __non_webpack_require__ === "function"
      ? __non_webpack_require__(name)
      : require(/* turbopackIgnore: true */ name),
  );
}

/** With webpack, Next.js finds the path or the name, and so copies the native module to a standalone build. */
export function installedAddon(): typeof import("./addon.js") | undefined {
  if (typeof __filename === "string" && /[\\/]dist[\\/]unbundled\.js$/.test(__filename)) {
    const { join } = require("node:path");
    const found = installed<typeof import("./addon.js")>(join(__dirname, "addon.js"));
    if (found) return found;
  }
  if (typeof __non_webpack_require__ !== "function") return installed("cedargate/addon");
  return unlessMissing(() => __non_webpack_require__("cedargate/addon"));
}

/** Turbopack follows no name that it leaves to Node. It copies only files whose paths it sees, such as these. */
export function turbopackAddon<T>(version: string): T | undefined {
  if (typeof __dirname !== "string") return undefined;
  const inStore = pnpmPathsOf(__dirname, version);
  if (!__dirname.startsWith(TURBOPACK_ROOT)) return firstOf(inStore);
  const { join } = require("node:path");
  const paths: string[] = [
    join(__dirname, "cedargate.node"),
    join(__dirname, `../../../cedargate-${process.platform}-${process.arch}/cedargate.node`),
    ...inStore,
  ];
  const ways = Array.from({ length: MOST_LEVELS }, (_, index) => "../".repeat(index + 1));
  return firstOf(ways.flatMap((up) => paths.map((path) => up + path.slice(TURBOPACK_ROOT.length))));
}

/** With pnpm, Turbopack copies the module and not the link to it, even for a package that it does not bundle. */
function pnpmPathsOf(folder: string, version: string): string[] {
  const [store] = /^.*[\\/]\.pnpm(?=[\\/]cedargate@)/.exec(folder) ?? [];
  const name = `cedargate-${process.platform}-${process.arch}`;
  return store ? [`${store}/${name}@${version}/node_modules/${name}/cedargate.node`] : [];
}

function firstOf<T>(names: string[]): T | undefined {
  return names.reduce<T | undefined>((found, name) => found ?? installed<T>(name), undefined);
}

function unlessMissing<T>(load: () => T): T | undefined {
  try {
    return load();
  } catch (error) {
    // A bundle that is an ES module has no `require` of Node's, and its bundler puts one there that only throws.
    if (Object(error).code === "MODULE_NOT_FOUND" || /dynamic(ally)? require/i.test(String(error))) return undefined;
    throw error;
  }
}
