/** The search for a server, on this machine's own disk. */
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import * as path from "node:path";
import { expect, test } from "@playwright/test";
import { locateCommand, locateServer, type Search } from "../../src/locate";
import { thisMachine } from "../../src/machine";

const IN_VENV = "work/.venv/bin/shapescript-lsp";
const BESIDE_PYTHON = "python/shapescript-lsp";
const ON_PATH = "bin/shapescript-lsp";

let root: string;
test.beforeEach(() => {
  root = realpathSync(mkdtempSync(path.join(tmpdir(), "shapescript é ")));
});
test.afterEach(() => rmSync(root, { recursive: true }));

const at = (name: string) => path.join(root, name);

function prepared(name: string): string {
  mkdirSync(path.dirname(at(name)), { recursive: true });
  return at(name);
}

function install(...names: string[]): void {
  for (const name of names) writeFileSync(prepared(name), "", { mode: 0o755 });
}

const link = (name: string, target: string) => symlinkSync(at(target), prepared(name));

function locate({
  searchPath = [at("nothing"), at("bin")].join(path.delimiter),
  ...changes
}: Partial<Search> & { searchPath?: string } = {}) {
  return locateServer({
    machine: { ...thisMachine, home: root, env: { PATH: searchPath } },
    serverPath: "",
    pythonPath: "",
    folders: [at("other"), at("work")],
    trusted: true,
    interpreter: async () => at("python/python"),
    bundle: root,
    ...changes,
  });
}

const installed = (server: string) => ({ kind: "installed", server });
const NOTHING = { kind: "noPython", tooOld: [] };
const wrong = (value: string) => ({ kind: "wrongSetting", setting: "serverPath", value });

test("prefers the setting, then .venv, then the interpreter, then PATH", async () => {
  expect(await locate()).toEqual(NOTHING);
  for (const better of [ON_PATH, BESIDE_PYTHON, IN_VENV]) {
    install(better);
    expect(await locate()).toEqual(installed(at(better)));
  }
  install("chosen");
  expect(await locate({ serverPath: at("chosen") })).toEqual(installed(at("chosen")));
});

test("a wrong setting is named, and no other server takes its place", async () => {
  install(ON_PATH);
  expect(await locate({ serverPath: at("typo") })).toEqual(wrong(at("typo")));
});

test("the setting may be a name on PATH, or relative to a workspace folder", async () => {
  install("bin/custom", "work/tools/lsp");
  expect(await locate({ serverPath: "custom" })).toEqual(installed(at("bin/custom")));
  for (const setting of ["tools/lsp", `\${workspaceFolder}/tools/lsp`]) {
    expect(await locate({ serverPath: setting })).toEqual(installed(at("work/tools/lsp")));
  }
});

test("passes over folders and files that cannot be run", async () => {
  writeFileSync(prepared(IN_VENV), "", { mode: 0o644 });
  mkdirSync(prepared(BESIDE_PYTHON));
  install(ON_PATH);
  expect(await locate()).toEqual(installed(at(ON_PATH)));
});

test("ignores relative entries of PATH", async () => {
  install(ON_PATH);
  const searchPath = path.relative(process.cwd(), at("bin"));
  expect(await locate({ searchPath })).toEqual(NOTHING);
});

test("finds the command beside the server, or beside the target of a link", () => {
  install("env/shapescript-lsp");
  link(ON_PATH, "env/shapescript-lsp");
  expect(locateCommand(thisMachine, at(ON_PATH))).toBeUndefined();
  install("env/shapescript");
  expect(locateCommand(thisMachine, at(ON_PATH))).toBe(at("env/shapescript"));
});

test.describe("in an untrusted workspace", () => {
  test("uses PATH, and neither .venv nor the interpreter", async () => {
    install(IN_VENV, BESIDE_PYTHON, ON_PATH);
    expect(await locate({ trusted: false })).toEqual(installed(at(ON_PATH)));
  });

  test("refuses its programs when PATH or the setting leads to them", async () => {
    install(IN_VENV);
    expect(await locate({ trusted: false, searchPath: at("work/.venv/bin") })).toEqual(NOTHING);
    expect(await locate({ trusted: false, serverPath: at(IN_VENV) })).toEqual(wrong(at(IN_VENV)));
  });

  test("refuses a link into it", async () => {
    install(IN_VENV);
    link(ON_PATH, IN_VENV);
    expect(await locate({ trusted: false })).toEqual(NOTHING);
  });

  test("refuses a link out of it", async () => {
    install("elsewhere");
    link(IN_VENV, "elsewhere");
    expect(await locate({ trusted: false })).toEqual(NOTHING);
  });

  test("allows a folder whose name only starts like its own", async () => {
    install("work-tools/lsp");
    const setting = at("work-tools/lsp");
    expect(await locate({ trusted: false, serverPath: setting })).toEqual(installed(setting));
  });
});
