// Bundles the extension into dist/, with the grammars, which a package cannot take from outside.
import { copyFile } from "node:fs/promises";
import { build } from "esbuild";

await build({
  entryPoints: ["src/extension.ts"],
  outfile: "dist/extension.js",
  bundle: true,
  minify: true,
  platform: "node",
  target: "node20",
  external: ["vscode"],
});
for (const grammar of ["shapescript.tmLanguage.json", "markdown.tmLanguage.json"]) {
  await copyFile(`../grammars/${grammar}`, `dist/${grammar}`);
}
