const js = require("@eslint/js");

module.exports = [js.configs.recommended, { languageOptions: { globals: { process: "readonly", console: "readonly", fetch: "readonly" } } }];
