/** Refuses a version that is too old. The adapter imports this before anything else. */

import { checkVersion } from "../../versions.js";

checkVersion(require("@mastra/core/package.json"));
