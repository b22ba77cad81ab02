// Packs a built checkout for a release: node bindings-node/pack.mjs OUT [PLATFORM=LIBRARY ...]
// One tarball holds the JavaScript and one each platform's native module, so that installing compiles nothing.
// With no platform named, it packs the module that was built here, for this platform alone.

import { execSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

/** Those that `.github/workflows/release.yml` builds. */
const PLATFORMS = ["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64", "win32-x64"];

const root = fileURLToPath(new URL("..", import.meta.url));
const [folder = "dist", ...named] = process.argv.slice(2);
const out = resolve(folder);
const { scripts, devDependencies, ...manifest } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const { name, version, license } = manifest;

// npm takes a package from a trusted publisher only if it names the repository that built it.
const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: project } = process.env;
const repository = server && project ? { type: "git", url: `git+${server}/${project}.git` } : undefined;

/** `files` maps each path in the package to the path of its source. */
function pack(fields, files, filter) {
  const stage = mkdtempSync(join(tmpdir(), "cedargate-"));
  try {
    for (const [to, from] of files) cpSync(from, join(stage, to), { recursive: true, filter });
    cpSync(join(root, "LICENSE"), join(stage, "LICENSE"));
    writeFileSync(join(stage, "package.json"), `${JSON.stringify({ ...fields, repository }, null, 2)}\n`);
    // Through a shell, as npm is a batch file on Windows.
    const tarball = execSync("npm pack --silent", { cwd: stage, encoding: "utf8" }).trim();
    cpSync(join(stage, tarball), join(out, tarball));
    console.log(join(out, tarball));
  } finally {
    rmSync(stage, { recursive: true, force: true });
  }
}

function packNative(platform, library) {
  if (!PLATFORMS.includes(platform)) throw new Error(`\`${platform}\` is none of ${PLATFORMS.join(", ")}`);
  const [os, cpu] = platform.split("-");
  const fields = {
    name: `${name}-${platform}`,
    version,
    description: `The native module of ${name} for ${os} on ${cpu}`,
    license,
    main: "cedargate.node",
    os: [os],
    cpu: [cpu],
    libc: os === "linux" ? ["glibc"] : undefined,
  };
  pack(fields, [[fields.main, library]]);
}

mkdirSync(out, { recursive: true });
const here = `${process.platform}-${process.arch}`;
// `npm ci` refuses a lock file that lacks an optional package, and a local build has only this platform's.
const offered = named.length === 0 ? [here] : PLATFORMS;
const optionalDependencies = Object.fromEntries(offered.map((platform) => [`${name}-${platform}`, version]));
const files = [...manifest.files, "README.md"].map((path) => [path, join(root, path)]);
pack({ ...manifest, optionalDependencies }, files, (path) => !path.endsWith(".node"));

for (const pair of named) packNative(...pair.split(/=(.*)/s));
if (named.length === 0) packNative(here, join(root, "bindings-node", "dist", "cedargate.node"));
