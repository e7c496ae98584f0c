// NODE_PATH must name build/peers/node_modules.
"use strict";

const { configs } = require("@eslint/js");
const globals = require("globals");

module.exports = [
  configs.recommended,
  {
    rules: {
      "eqeqeq": "error",
      "max-len": ["error", 120],
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": ["error", { destructuring: "all" }],
    },
  },
  { files: ["libtrace/report/page/*.js"], languageOptions: { globals: globals.browser } },
  {
    files: ["tests/peers/*.js"],
    languageOptions: { sourceType: "commonjs", globals: { ...globals.node, ...globals.browser } },
  },
];
