/** Starts VS Code (code-server, shown in Chromium) with the packaged extension, in a new home. */
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import * as path from "node:path";
import { test as base, chromium, expect, type TestInfo } from "@playwright/test";
import { basePython, makeEnvironment, which, write } from "../support";
import { Editor } from "./editor";

const WINDOW = { width: 1600, height: 900 };
const VSIX = path.join(__dirname, "../../shapescript.vsix");
const FLAGS = ["--disable-telemetry", "--disable-update-check", "--disable-proxy"];
// All else is as VS Code comes.
const SETTINGS = {
  // As on the desktop.
  "files.autoSave": "off",
  // So that tests can read the terminal, and switch the theme.
  "terminal.integrated.gpuAcceleration": "off",
  "window.autoDetectColorScheme": true,
};

export interface Setup {
  /** Fills the folder that is opened, and the home above it. */
  prepare(folder: string, home: string): void;
  hasPython: boolean;
  isTrusted: boolean;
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

/** The system's programs, less its Pythons. */
function systemPrograms(home: string): string {
  const folder = path.join(home, "bin");
  mkdirSync(folder);
  for (const name of readdirSync("/usr/bin").filter((one) => !one.startsWith("python"))) {
    symlinkSync(path.join("/usr/bin", name), path.join(folder, name));
  }
  return folder;
}

async function withEditor(setup: Setup, use: (editor: Editor) => Promise<void>) {
  const home = realpathSync(mkdtempSync(path.join(tmpdir(), "shapescript-")));
  const folder = path.join(home, "my project");
  const data = path.join(home, "data");
  mkdirSync(folder);
  write(path.join(data, "User/settings.json"), JSON.stringify(SETTINGS));

  const program = which("code-server");
  // Its own Node comes first, and no shapescript-lsp is left on the PATH.
  const programs = systemPrograms(home);
  if (setup.hasPython) symlinkSync(basePython(), path.join(programs, "python3"));
  const PATH = [path.dirname(program), programs].join(path.delimiter);
  // VS Code asks a login shell for the environment.
  write(path.join(home, ".profile"), `PATH=${PATH}\n`);
  const env = { HOME: home, PATH, EXTENSIONS_GALLERY: "{}", LANG: "C.UTF-8" };
  const options = ["--user-data-dir", data, "--extensions-dir", path.join(home, "extensions")];
  setup.prepare(folder, home);
  const packages = [VSIX, ...readdirSync(home).filter((name) => name.endsWith(".vsix"))];
  const installs = packages.flatMap((file) => ["--install-extension", path.resolve(home, file)]);
  execFileSync(program, [...options, ...installs], { env });
  if (setup.isTrusted) options.push("--disable-workspace-trust");
  const listen = ["--bind-addr", "127.0.0.1:0", "--auth", "none"];
  const browser = await chromium.launch({
    executablePath: which("chromium"),
    args: ["--disable-gpu", "--disable-quic"],
  });
  const server = spawn(program, [...options, ...listen, ...FLAGS], { env, detached: true });
  const exited = once(server, "exit");
  try {
    const page = await browser.newPage({ viewport: WINDOW, colorScheme: "dark" });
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
  const picture = info.outputPath("window.png");
  await editor.page.screenshot({ path: picture });
  const text = await editor.page.locator("body").innerText();
  console.log(`The window (${picture}):\n${text.replace(/\s*\n\s*/g, " ¦ ")}`);
  console.log(`The server's log:\n${editor.log()}`);
}

/** No server is installed, and its `.venv` has PyTorch. */
const USUAL: Setup = {
  prepare: (folder) => makeEnvironment(path.join(folder, ".venv"), { withTorch: true }),
  hasPython: true,
  isTrusted: true,
};

export const test = base.extend<
  { editor: Editor; fresh: Editor; setup: Partial<Setup> },
  { shared: Editor }
>({
  shared: [
    ({}, use) =>
      withEditor(USUAL, async (editor) => {
        await expect(editor.activeTab).toContainText(/Welcome|Walkthrough/);
        await editor.closeAll();
        await use(editor);
      }),
    { scope: "worker", timeout: 180_000 },
  ],
  /** A window that tests share, since one is slow to start. */
  editor: async ({ shared }, use, info) => {
    await use(shared);
    await (info.status === info.expectedStatus ? shared.closeAll() : describeFailure(shared, info));
  },
  setup: [{}, { option: true }],
  /** A window of the test's own. */
  fresh: ({ setup }, use, info) =>
    withEditor({ ...USUAL, ...setup }, async (editor) => {
      await use(editor);
      if (info.status !== info.expectedStatus) await describeFailure(editor, info);
    }),
});
