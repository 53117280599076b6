// Bundles into dist/ the extension, the grammars, and ShapeScript with its pure-Python dependencies.
import { execFileSync } from "node:child_process";
import { copyFileSync, readdirSync, rmSync } from "node:fs";
import * as path from "node:path";
import { build } from "esbuild";

const PYTHON = process.env.PYTHON ?? (process.platform === "win32" ? "py" : "python3");
const ANY_MACHINE = ["--platform=any", "--implementation=py", "--python-version=3.11"];
// Scripts and records that name this machine's paths, and debugpy's compiled parts with their source.
const UNWANTED = /^bin$|direct_url\.json$|\.(c|cpp|h|hpp|pxd|pyx|so|dll|dylib|exe|pdb|pyd)$/;

function install(folder, ...more) {
  const target = `dist/python/${folder}`;
  const options = ["--quiet", "--no-deps", "--no-compile", "--target", target, ...ANY_MACHINE];
  const wanted = ["--requirement", `python/${folder}.txt`, ...more];
  execFileSync(PYTHON, ["-m", "pip", "install", ...options, ...wanted], { stdio: "inherit" });
  for (const name of readdirSync(target, { recursive: true })) {
    if (UNWANTED.test(name)) rmSync(path.join(target, name), { recursive: true });
  }
}

rmSync("dist", { recursive: true, force: true });
await build({
  entryPoints: { extension: "src/extension.ts" },
  outdir: "dist",
  bundle: true,
  minify: true,
  platform: "node",
  target: "node20",
  external: ["vscode"],
});
await build({
  entryPoints: ["src/page/summary.ts", "src/page/summary.css"],
  outdir: "dist",
  bundle: true,
});
for (const grammar of ["shapescript.tmLanguage.json", "markdown.tmLanguage.json"]) {
  copyFileSync(`../grammars/${grammar}`, `dist/${grammar}`);
}
// Each package keeps its licence in its .dist-info folder.
install("run", "..");
install("server");
install("debug");
for (const script of ["serve.py", "probe.py"]) {
  copyFileSync(`python/${script}`, `dist/python/${script}`);
}
