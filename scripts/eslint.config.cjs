// For `scripts/lint javascript`: ESLint's recommended rules. The browser's names are listed, so
// that a mistyped one is an error.
const {builtinRules} = require("eslint/use-at-your-own-risk");

const recommended = [...builtinRules].filter(([, rule]) => rule.meta.docs.recommended);
const names = text => Object.fromEntries(text.split(/\s+/).map(name => [name, "readonly"]));

module.exports = [
  {
    linterOptions: {reportUnusedDisableDirectives: "error"},
    languageOptions: {
      ecmaVersion: 2022,
      globals: names(`AbortController clearInterval setInterval
                      addEventListener clearTimeout devicePixelRatio document fetch getComputedStyle
                      location matchMedia performance ResizeObserver setTimeout URLSearchParams`),
    },
    rules: {
      ...Object.fromEntries(recommended.map(([name]) => [name, "error"])),
      "no-eval": "error",
      "no-implied-eval": "error",
      // The pages show names that strangers choose.
      "no-restricted-properties": ["error", ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map(
        property => ({property, message: "Build nodes, and give them text."}))],
    },
  },
  {files: ["src/outputs/plot/plot.js", "src/tools/recorded/page/page.js"], languageOptions: {sourceType: "script"}},
  {
    // A report joins its files into one strict script, after the data.
    files: ["src/tools/report/page/assets/*.js"],
    languageOptions: {
      sourceType: "script",
      parserOptions: {ecmaFeatures: {impliedStrict: true}},
      globals: names("atob Blob capture DecompressionStream formatValue PlotGroup Response uPlot"),
    },
  },
];
