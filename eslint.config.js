const js = require("@eslint/js");
const globals = require("globals");

const consoleFiles = ["server/http/console/*.js"];

module.exports = [
  { ignores: ["build"] },
  js.configs.recommended,
  { ignores: consoleFiles, languageOptions: { sourceType: "commonjs", globals: globals.node } },
  { files: consoleFiles, languageOptions: { globals: globals.browser } },
];
