/** The first minute with nothing installed, and the life of a project's own server. */
import { execFileSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import * as path from "node:path";
import { expect } from "@playwright/test";
import { installServer, makeEnvironment, write } from "../support";
import type { Editor } from "./editor";
import { test } from "./launch";
import { CLASSIFIER, MAIN } from "./programs";

/** The ids of the servers that were started from `folder`. */
function started(editor: Editor, folder: string): number[] {
  const name = `${folder}/shapescript-lsp.started`;
  return existsSync(editor.path(name)) ? editor.read(name).trim().split("\n").map(Number) : [];
}

async function expectStarts(editor: Editor, folder: string, count: number): Promise<void> {
  await expect.poll(() => started(editor, folder)).toHaveLength(count);
  await editor.expectServer("running");
  await expect(editor.squiggles).toHaveCount(1);
}

test.describe("a newcomer, with no Python and an untrusted folder", () => {
  test.use({
    setup: {
      hasPython: false,
      isTrusted: false,
      prepare(folder, home) {
        write(path.join(folder, "models/classifier.ss"), CLASSIFIER);
        installServer(path.join(folder, "tools"));
        const settings = { "shapescript.pythonPath": "tools/shapescript-lsp" };
        write(path.join(folder, ".vscode/settings.json"), JSON.stringify(settings));
        makeEnvironment(path.join(home, "bare"));
        makeEnvironment(path.join(home, "full"), { withTorch: true });
      },
    },
  });

  test("is led to a first run", async ({ fresh: editor }) => {
    await editor.choose("No, I don't trust");
    await test.step("the message says where it looked, and takes a Python", async () => {
      await expect(editor.notifications).toContainText("found none in: PATH");
      await expect(editor.notifications).toContainText("sudo apt-get install python3");
      await editor.screenshot("no-python");
      await editor.choose("Choose Python");
      await editor.pickFile(editor.path("../bare/bin/python"));
    });
    await test.step("Problems has the mistake before any file is open", async () => {
      await editor.command("View: Focus Problems");
      await expect(editor.page.locator(".markers-panel")).toContainText("E0501");
      await expect(editor.page.locator(".tab", { hasText: ".ss" })).toHaveCount(0);
      await editor.screenshot("problems");
    });
    await test.step("Run offers to trust the folder, whose programs have not started", async () => {
      await editor.openServed("answer.ss", MAIN);
      await editor.clickLens("Run");
      await editor.choose("Trust This Folder");
      await editor.page.locator(".workspace-trust-editor").waitFor();
      expect(started(editor, "tools")).toEqual([]);
      await editor.press("Control+Enter");
    });
    await test.step("its wrong setting is named, and can be cleared", async () => {
      await expect(editor.notifications).toContainText("is tools/shapescript-lsp, which is not");
      await editor.choose("Clear the Setting");
      await editor.press("Escape");
      await editor.openServed("answer.ss", MAIN);
    });
    await test.step("Run says what that Python lacks, and takes another", async () => {
      await editor.clickLens("Run");
      await expect(editor.dialog).toContainText("bare/bin/python lacks torch, numpy, safetensors");
      await expect(editor.dialog).toContainText("-m pip install torch numpy safetensors");
      await editor.screenshot("no-torch");
      await editor.choose("Choose Python");
      await editor.pickFile(editor.path("../full/bin/python"));
      await expect(editor.terminal).toContainText("the answer is 42", { timeout: 90_000 });
    });
  });
});

/** Has the API of Microsoft's extension. Its interpreter is the one in the setting `chosen`. */
function packStandIn(home: string): void {
  const manifest = {
    name: "python",
    publisher: "ms-python",
    version: "1.0.0",
    engines: { vscode: "^1.91.0" },
    main: "main.js",
    activationEvents: [],
    contributes: { configuration: { properties: { chosen: { type: "string" } } } },
  };
  const main = `
    const { workspace, Uri } = require("vscode");
    const chosen = () => workspace.getConfiguration().get("chosen") || "${home}/first/python";
    exports.activate = () => ({
      environments: {
        getActiveEnvironmentPath: () => ({ path: chosen() }),
        resolveEnvironment: async ({ path }) => ({ executable: { uri: Uri.file(path) } }),
        onDidChangeActiveEnvironmentPath: workspace.onDidChangeConfiguration,
      },
    });`;
  write(path.join(home, "extension/package.json"), JSON.stringify(manifest));
  write(path.join(home, "extension/main.js"), main);
  execFileSync("python", ["-m", "zipfile", "--create", "python.vsix", "extension"], { cwd: home });
}

test.describe("a project's own server", () => {
  test.use({
    setup: {
      prepare(_, home) {
        packStandIn(home);
        for (const name of ["first", "second"]) installServer(path.join(home, name));
      },
    },
  });

  test("is found, revived, reconfigured and given up", async ({ fresh: editor }) => {
    const settings: Record<string, unknown> = {};
    const set = (name: string, value: unknown) => {
      settings[name] = value;
      editor.write(".vscode/settings.json", JSON.stringify(settings));
    };
    const crash = (folder: string) =>
      process.kill(started(editor, folder).at(-1) ?? NaN, "SIGKILL");
    await test.step("it is the one beside the Python extension's interpreter", async () => {
      await editor.open("classifier.ss", CLASSIFIER);
      await expectStarts(editor, "../first", 1);
      await expect(editor.source).toContainText("Prob over C");
      set("chosen", editor.path("../second/python"));
      await expectStarts(editor, "../second", 1);
    });
    await test.step("a crash restarts it, and the third offers to", async () => {
      for (const count of [2, 3]) {
        crash("../second");
        await expectStarts(editor, "../second", count);
      }
      crash("../second");
      await editor.expectServer("stopped");
      await editor.screenshot("stopped");
      await editor.choose("Restart");
      await expectStarts(editor, "../second", 4);
    });
    await test.step("hints are turned off without a restart", async () => {
      await expect(editor.source).toContainText("Prob over C");
      set("shapescript.inlayHints.assignments", false);
      await expect(editor.source).not.toContainText("Prob over C");
      await expectStarts(editor, "../second", 4);
    });
    await test.step("a new path starts another server, with the same settings", async () => {
      installServer(editor.path("tools"));
      set("shapescript.serverPath", "tools/shapescript-lsp");
      await expectStarts(editor, "tools", 1);
      await editor.moveTo("classifier.ss", "cross_entropy($0p");
      await editor.showHover("[b C] Prob over C");
      await expect(editor.source).not.toContainText("Prob over C");
    });
    await test.step("one that cannot start gives way to the built-in one", async () => {
      rmSync(editor.path("tools/shapescript-lsp.real"));
      await editor.command("ShapeScript: Restart Server");
      await editor.choose("Use the Built-in Server");
      await editor.expectServer("running: The built-in server");
      await expect(editor.squiggles).toHaveCount(1);
    });
  });
});
