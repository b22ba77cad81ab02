// With `node --import`, every import of one of this folder's packages gets the version that is installed here.

import { createRequire, registerHooks } from "node:module";

const require = createRequire(import.meta.url);
const names = Object.keys(require("./package.json").dependencies);
const here = new URL(".", import.meta.url).href;

registerHooks({
  resolve(specifier, context, next) {
    const isListed = names.some((name) => `${specifier}/`.startsWith(`${name}/`));
    if (!isListed || context.parentURL?.startsWith(here)) return next(specifier, context);
    // For `require`, Node looks from the calling module whatever parent a hook gives.
    if ([...context.conditions].includes("require")) return next(require.resolve(specifier), context);
    return next(specifier, { ...context, parentURL: import.meta.url });
  },
});
