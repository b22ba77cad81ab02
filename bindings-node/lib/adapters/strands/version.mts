/** Refuses a version that is too old. The adapter imports this before anything else. */

import * as sdk from "@strands-agents/sdk";
import { checkExport } from "../../versions.js";

checkExport("@strands-agents/sdk", sdk, "ExecuteToolStage");
