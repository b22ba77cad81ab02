// Starts the hook from the project's node_modules, or from a spare copy while that folder is gone.
// Otherwise `rm -rf node_modules` would block every later call, and `npm install` among them.

const fs = require("node:fs");
const path = require("node:path");

const spare = path.join(__dirname, "spare.node");

function keep(module) {
  const [own, kept] = [fs.statSync(module), fs.statSync(spare, { throwIfNoEntry: false })];
  if (kept?.size === own.size && kept.mtimeMs >= own.ctimeMs) return;
  // Another hook may be loading the spare.
  const draft = `${spare}.${process.pid}`;
  try {
    fs.copyFileSync(module, draft);
    fs.utimesSync(draft, new Date(), new Date());
    fs.renameSync(draft, spare);
  } finally {
    fs.rmSync(draft, { force: true });
  }
}

const [script] = process.argv.splice(2, 1);
try {
  require(script);
} catch (cause) {
  if (!fs.existsSync(spare)) throw cause;
  process.exitCode = require(spare).runCommand(process.argv.slice(2));
}
try {
  const module = Object.keys(require.cache).find((file) => path.basename(file) === "cedargate.node");
  if (module) keep(module);
} catch {
  // The call has its answer, and the next one tries again.
}
