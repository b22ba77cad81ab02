/** Refuses a version that is too old. The adapter imports this before anything else. */

import * as sdk from "@openai/agents";
import { checkExport } from "../../versions.js";

checkExport("@openai/agents", sdk, "ModelTimeoutError");
