/** The packaged Python files, away from the checkout, among packages that would break them. */
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import * as path from "node:path";
import { expect, test } from "@playwright/test";
import { createMessageConnection } from "vscode-jsonrpc/node";
import { bundledServer } from "../../src/locate";
import { thisMachine } from "../../src/machine";
import { basePython, makeEnvironment, write } from "../support";

const PYTHONS = [basePython(), ...(process.env.SHAPESCRIPT_PYTHONS?.split(path.delimiter) ?? [])];
const BROKEN = "raise SystemExit('the wrong module was imported')\n";
const BUNDLED = ["shapescript", "shapescript_core", "lark", "tqdm"];
const FOR_THE_SERVER = ["shapescript_lsp", "pygls", "lsprotocol", "attrs", "typing_extensions"];

let root: string;
const at = (...names: string[]) => path.join(root, ...names);
const bundle = () => at("extension/dist/python");

test.beforeAll(() => {
  root = mkdtempSync(path.join(tmpdir(), "shapescript é "));
  execFileSync("python", [
    "-m",
    "zipfile",
    "-e",
    path.join(__dirname, "../../shapescript.vsix"),
    root,
  ]);
  for (const name of [...BUNDLED, ...FOR_THE_SERVER, "json", "argparse", "sitecustomize"]) {
    write(at("work", `${name}.py`), BROKEN);
  }
  execFileSync("chmod", ["-R", "a-w", at("extension")]);
});

test.afterAll(() => {
  execFileSync("chmod", ["-R", "u+w", root]);
  rmSync(root, { recursive: true });
});

test("each package has its licence, and nothing is for one platform", () => {
  const files = readdirSync(bundle(), { recursive: true, encoding: "utf8" });
  const packages = files.filter((name) => /^\w+\/(?!shapescript)[^/]+\.dist-info$/.test(name));
  expect(packages.length).toBeGreaterThan(5);
  const licences = files.filter((name) => /LICEN[CS]E/.test(name));
  expect(packages.filter((one) => !licences.some((name) => name.startsWith(one)))).toEqual([]);
  expect(files.filter((name) => /\.(so|pyd|dll|dylib|exe|pyc)$/.test(name))).toEqual([]);
});

for (const [number, base] of PYTHONS.entries()) {
  test(`the server reports a mistake on ${base}`, async () => {
    const site = makeEnvironment(at(`env${number}`), { base });
    for (const name of [...BUNDLED, ...FOR_THE_SERVER])
      write(path.join(site, `${name}.py`), BROKEN);
    write(at("work/a.ss"), "fn f(x: [b n]) -> [b]:\n    return sum(x, over=b)\n");
    const args = bundledServer(thisMachine, bundle());
    const env = { PYTHONPATH: at("work"), HOME: at(`home${number}`) };
    const server = spawn(at(`env${number}/bin/python`), args, { cwd: at("work"), env });
    let log = "";
    server.stderr.on("data", (text) => {
      log += text;
    });
    const connection = createMessageConnection(server.stdout, server.stdin);
    const published = new Promise((resolve, reject) => {
      connection.onNotification("textDocument/publishDiagnostics", resolve);
      server.on("close", () => reject(new Error(log)));
    });
    connection.listen();
    const rootUri = encodeURI(`file://${at("work")}`);
    void connection.sendRequest("initialize", { processId: null, rootUri, capabilities: {} });
    void connection.sendNotification("initialized", {});
    expect(await published).toMatchObject({ diagnostics: [{ code: "E0401" }] });
    server.stdin.end();
    await once(server, "close");
    expect(log).toBe("");
    // The superuser can write to any folder, and so needs no other place for bytecode.
    const isCached = existsSync(at(`home${number}/.cache/shapescript/bytecode`));
    expect(isCached).toBe(process.getuid?.() !== 0);
  });
}

test("a program runs with only PyTorch, numpy and safetensors of its Python's", () => {
  const site = makeEnvironment(at("run"), { withTorch: true });
  for (const name of [...BUNDLED, "pygls"]) write(path.join(site, `${name}.py`), BROKEN);
  write(at("work/main.ss"), "fn main():\n    print(sum(ones(6, 7), over=all))\n");
  const env = { PYTHONPATH: path.join(bundle(), "run"), HOME: at("home") };
  const args = ["-P", "-m", "shapescript", "run", "main.ss"];
  const run = spawnSync(at("run/bin/python"), args, { cwd: at("work"), env, encoding: "utf8" });
  expect([run.stderr, Number(run.stdout)]).toEqual(["", 42]);
});

test("the probe names what is absent or too old, and how to install", () => {
  const site = makeEnvironment(at("probed"));
  write(path.join(site, "torch-1.13.1.dist-info/METADATA"), "Name: torch\nVersion: 1.13.1+cpu\n");
  write(path.join(site, "numpy/__init__.py"), BROKEN);
  const printed = execFileSync(at("probed/bin/python"), ["-P", path.join(bundle(), "probe.py")]);
  expect(JSON.parse(printed.toString())).toMatchObject({
    missing: [
      { name: "torch", installed: "1.13.1+cpu" },
      { name: "safetensors", installed: null },
    ],
    isEnvironment: true,
    hasPip: false,
  });
});
