// The same agent in the AI SDK's previous major version.

import * as ai6 from "ai6";
import * as latest from "./ai.js";

export const { lacks, limits } = latest;
export const build = (spec) => latest.build(spec, ai6, "v3");
