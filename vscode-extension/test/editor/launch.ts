/** Starts VS Code (code-server, shown in Chromium) with the packaged extension, in a new home. */
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import * as path from "node:path";
import { test as base, chromium, type TestInfo } from "@playwright/test";
import { Editor } from "./editor";

export const WINDOW = { width: 1000, height: 600 };
const VSIX = path.join(__dirname, "../../shapescript.vsix");
const FLAGS = ["--disable-telemetry", "--disable-update-check", "--disable-proxy"];
const SETTINGS = {
  "breadcrumbs.enabled": false,
  "chat.disableAIFeatures": true,
  "editor.fontSize": 15,
  "editor.hover.above": false,
  "editor.occurrencesHighlight": "off",
  "editor.quickSuggestions": { other: "off" },
  "editor.scrollBeyondLastLine": false,
  "editor.suggestOnTriggerCharacters": false,
  "editor.minimap.enabled": false,
  "editor.lightbulb.enabled": "off",
  "files.autoSave": "off",
  "git.enabled": false,
  "security.workspace.trust.enabled": false,
  "security.workspace.trust.startupPrompt": "never",
  "terminal.integrated.gpuAcceleration": "off",
  "window.autoDetectColorScheme": true,
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};

export function which(program: string): string {
  return execFileSync("which", [program], { encoding: "utf8" }).trim();
}

/** Puts the installed server in `folder`, behind a script that notes each process's id. */
export function installServer(folder: string): void {
  mkdirSync(folder, { recursive: true });
  const script = '#!/bin/sh\necho $$ >> "$0.started"\nexec "$0.real" "$@"\n';
  const server = path.join(folder, "shapescript-lsp");
  symlinkSync(which("shapescript-lsp"), `${server}.real`);
  symlinkSync(which("shapescript"), path.join(folder, "shapescript"));
  writeFileSync(server, script, { mode: 0o755 });
}

async function address(server: ChildProcess): Promise<string> {
  let output = "";
  return new Promise((resolve, reject) => {
    const read = (chunk: Buffer) => {
      output += chunk;
      const found = /listening on (http:\S+)\s/.exec(output)?.[1];
      if (found) resolve(found);
    };
    server.stdout?.on("data", read);
    server.stderr?.on("data", read);
    server.on("exit", () => reject(new Error(`code-server stopped:\n${output}`)));
  });
}

async function withEditor(settings: object, use: (editor: Editor) => Promise<void>) {
  const home = realpathSync(mkdtempSync(path.join(tmpdir(), "shapescript-")));
  const folder = path.join(home, "classifier");
  const data = path.join(home, "data");
  mkdirSync(folder);
  mkdirSync(path.join(data, "User"), { recursive: true });
  writeFileSync(
    path.join(data, "User/settings.json"),
    JSON.stringify({ ...SETTINGS, ...settings }),
  );

  const program = which("code-server");
  // Its own Node comes first, and no shapescript-lsp is left on the PATH.
  const PATH = [path.dirname(program), "/usr/bin", "/bin"].join(path.delimiter);
  const env = { HOME: home, PATH, EXTENSIONS_GALLERY: "{}", LANG: "C.UTF-8" };
  const options = ["--user-data-dir", data, "--extensions-dir", path.join(home, "extensions")];
  execFileSync(program, [...options, "--install-extension", VSIX], { env });
  const listen = ["--bind-addr", "127.0.0.1:0", "--auth", "none"];
  const browser = await chromium.launch({
    executablePath: which("chromium"),
    args: ["--disable-gpu", "--disable-quic"],
  });
  const server = spawn(program, [...options, ...listen, ...FLAGS], { env, detached: true });
  const exited = once(server, "exit");
  try {
    const page = await browser.newPage({ viewport: WINDOW, deviceScaleFactor: 1.5 });
    page.setDefaultTimeout(30_000);
    await page.goto(`${await address(server)}?folder=${encodeURIComponent(folder)}`);
    await page.locator(".explorer-folders-view").waitFor({ timeout: 90_000 });
    await use(new Editor(page, folder, data));
  } finally {
    await browser.close();
    // The whole group, so that the extension host and the language server end too.
    if (server.pid && server.exitCode === null) process.kill(-server.pid, "SIGKILL");
    await exited;
    rmSync(home, { recursive: true, maxRetries: 5 });
  }
}

async function describeFailure(editor: Editor, info: TestInfo): Promise<void> {
  if (info.status === info.expectedStatus) return;
  const picture = info.outputPath("window.png");
  await editor.page.screenshot({ path: picture });
  const text = await editor.page.locator("body").innerText();
  console.log(`The window (${picture}):\n${text.replace(/\s*\n\s*/g, " ¦ ")}`);
  console.log(`The server's log:\n${editor.log()}`);
}

export const test = base.extend<
  { editor: Editor; fresh: Editor; settings: object },
  { shared: Editor }
>({
  shared: [
    ({}, use) =>
      withEditor({}, async (editor) => {
        installServer(editor.path(".venv/bin"));
        await use(editor);
      }),
    { scope: "worker", timeout: 180_000 },
  ],
  /** A window that tests share, since one is slow to start. The server is in its `.venv`. */
  editor: async ({ shared }, use, info) => {
    await use(shared);
    await describeFailure(shared, info);
    if (info.status === info.expectedStatus) await shared.closeAll();
  },
  settings: [{}, { option: true }],
  /** A window of the test's own, with no server. */
  fresh: ({ settings }, use, info) =>
    withEditor(settings, async (editor) => {
      await use(editor);
      await describeFailure(editor, info);
    }),
});
