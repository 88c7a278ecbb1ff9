const js = require("@eslint/js");
const typescript = require("typescript-eslint");

module.exports = [
  js.configs.recommended,
  {
    files: ["**/*.cjs"],
    languageOptions: { globals: { process: "readonly", console: "readonly", fetch: "readonly" } },
  },
  ...typescript.configs.recommended.map((config) => ({ ...config, files: ["web/**/*.ts", "web/**/*.tsx"] })),
];
