/** Finding, starting and restarting the server. */
import { existsSync } from "node:fs";
import { expect } from "@playwright/test";
import type { Editor } from "./editor";
import { installServer, test } from "./launch";
import { CLASSIFIER } from "./programs";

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

test("the server is missed, found, revived and reconfigured", async ({ fresh: editor }) => {
  await test.step("with none, the message says how to install it", async () => {
    await editor.open("classifier.ss", CLASSIFIER);
    await expect(editor.notifications).toContainText("pip install .");
    await editor.expectServer("missing");
  });
  await test.step("once installed, it is found", async () => {
    installServer(editor.path(".venv/bin"));
    await editor.notifications.getByRole("button", { name: "Try Again" }).click();
    await expectStarts(editor, ".venv/bin", 1);
  });
  await test.step("a crash restarts it", async () => {
    for (const id of started(editor, ".venv/bin")) process.kill(id, "SIGKILL");
    await expectStarts(editor, ".venv/bin", 2);
  });
  await test.step("so does the command", async () => {
    await editor.command("ShapeScript: Restart Server");
    await expectStarts(editor, ".venv/bin", 3);
    await expect(editor.source).toContainText("Prob over C");
  });
  const hints = { "shapescript.inlayHints.assignments": false };
  await test.step("hints are turned off without a restart", async () => {
    editor.write(".vscode/settings.json", JSON.stringify(hints));
    await expect(editor.source).not.toContainText("Prob over C");
    await expectStarts(editor, ".venv/bin", 3);
  });
  await test.step("a new path starts another server, with the same settings", async () => {
    installServer(editor.path("tools"));
    const settings = { ...hints, "shapescript.serverPath": "tools/shapescript-lsp" };
    editor.write(".vscode/settings.json", JSON.stringify(settings));
    await expectStarts(editor, "tools", 1);
    await editor.moveTo("classifier.ss", "cross_entropy($0p");
    await editor.showHover("[b C] Prob over C");
    await expect(editor.source).not.toContainText("Prob over C");
  });
});

test.describe("an untrusted workspace", () => {
  test.use({ settings: { "security.workspace.trust.enabled": true } });

  test("starts none of its programs until it is trusted", async ({ fresh: editor }) => {
    installServer(editor.path(".venv/bin"));
    installServer(editor.path("tools"));
    const settings = { "shapescript.serverPath": editor.path("tools/shapescript-lsp") };
    editor.write(".vscode/settings.json", JSON.stringify(settings));
    await editor.open("classifier.ss", CLASSIFIER);
    await expect(editor.notifications).toContainText("untrusted");
    await editor.command("ShapeScript: Run File");
    await expect(editor.notifications).toContainText("Trust this workspace");
    expect([...started(editor, ".venv/bin"), ...started(editor, "tools")]).toEqual([]);

    await editor.page.locator(".part.banner").getByText("Manage", { exact: true }).click();
    await editor.page.locator(".workspace-trust-editor").waitFor();
    await editor.press("Control+Enter");
    await expect.poll(() => started(editor, "tools")).not.toEqual([]);
  });
});
