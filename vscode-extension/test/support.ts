/** Files and Python environments for tests. The checkout's `.venv` must be first on PATH. */
import { execFileSync } from "node:child_process";
import { mkdirSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import * as path from "node:path";

export function which(program: string): string {
  return execFileSync("which", [program], { encoding: "utf8" }).trim();
}

export function write(file: string, text: string, mode = 0o644): void {
  mkdirSync(path.dirname(file), { recursive: true });
  writeFileSync(file, text, { mode });
}

export function basePython(): string {
  return realpathSync(which("python"));
}

function printed(python: string, code: string): string {
  return execFileSync(python, ["-P", "-c", code], { encoding: "utf8" }).trim();
}

/** A virtual environment without ShapeScript. Gives the folder of its packages. */
export function makeEnvironment(folder: string, { withTorch = false, base = basePython() } = {}) {
  execFileSync(base, ["-m", "venv", "--without-pip", folder]);
  const python = path.join(folder, "bin/python");
  const site = printed(python, "import sysconfig; print(sysconfig.get_path('purelib'))");
  // The checkout stays out of reach: Python reads no .pth file in a folder that it finds this way.
  const torch = "import importlib.util as u; print(u.find_spec('torch').origin)";
  if (withTorch) write(path.join(site, "lent.pth"), path.join(printed("python", torch), "../.."));
  return site;
}

/** Puts the installed server in `folder`, behind a script that notes each process's id. */
export function installServer(folder: string): void {
  const server = path.join(folder, "shapescript-lsp");
  write(server, '#!/bin/sh\necho $$ >> "$0.started"\nexec "$0.real" "$@"\n', 0o755);
  symlinkSync(which("shapescript-lsp"), `${server}.real`);
  symlinkSync(which("shapescript"), path.join(folder, "shapescript"));
}
