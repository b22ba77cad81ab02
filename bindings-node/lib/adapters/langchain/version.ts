/** Refuses a version that is too old. The adapter imports this before anything else. */

import { checkVersion } from "../../versions.js";

checkVersion(require("langchain/package.json"));
checkVersion(require("@langchain/core/package.json"));
checkVersion(require("@langchain/langgraph/package.json"));
