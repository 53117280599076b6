/** Running and debugging, with the extension's own ShapeScript and the folder's PyTorch. */
import { expect } from "@playwright/test";
import { test } from "./launch";
import { DEBUGGED, OPTIONS } from "./programs";

const SLOW = { timeout: 90_000 };

test("Run asks for options, remembers them, and links its error", async ({ editor }) => {
  const rows = editor.prompt.locator(".monaco-list-row");
  await editor.openServed("it's $(é); a folder/greet.ss", OPTIONS);
  await editor.clickLens("Run");
  await expect(editor.prompt).toContainText("name: str is required");
  await editor.press("Enter");
  await expect(editor.prompt).toContainText("name needs a value");
  await editor.type("-a $HOME; b\n");
  await rows.getByText("sizes = [1, 2]").click();
  await expect(editor.input).toHaveValue("1 2");
  await editor.type("3 4 5\n");
  await rows.getByText("loud = False").click();
  await rows.getByText("True", { exact: true }).click();
  await expect(rows.first()).toContainText("--sizes 3 4 5 --loud=True");
  await editor.screenshot("options");
  await editor.press("Enter");
  await expect(editor.terminal).toContainText("hello -a $HOME; b [3, 4, 5] True", SLOW);
  await expect(editor.terminal).toContainText("exit code: 1");

  await editor.command("View: Close All Editors");
  // The folder's name is the part that the terminal's own links would leave out.
  const line = editor.terminal.locator("> div", { hasText: "-->" });
  const position = { x: 60, y: 8 };
  await line.hover({ position, force: true });
  await expect(editor.page.getByText("Follow link")).toBeVisible();
  await line.click({ position, force: true, modifiers: ["Control"] });
  await expect(editor.activeTab).toContainText("greet.ss");
  await expect(editor.page.locator(".statusbar")).toContainText("Ln 6, Col 5");
  await editor.screenshot("run");

  await editor.clickLens("Run");
  await rows.getByText("rows = 2").click();
  await expect(editor.input).toHaveValue("2");
  await editor.type("3\n");
  await expect(rows.first()).toContainText("--name=-a $HOME; b --rows=3");
  await editor.press("Enter");
  await expect(editor.terminal).toContainText("summed to 12", SLOW);
  await editor.command("View: Toggle Panel Visibility");
});

test("Debug stops at a breakpoint, steps, shows tensors, and stops at a ShapeError", async ({
  editor,
}) => {
  const { page } = editor;
  const [variables, frames] = [page.locator(".debug-variables"), page.locator(".stack-frame")];
  const expectStop = (name: string, line: number) =>
    expect(frames.first()).toHaveText(
      new RegExp(`^${name}.*debugged.ss\\s*${line}(:\\d+)?$`),
      SLOW,
    );
  await editor.openServed("a folder/debugged.ss", DEBUGGED);
  await editor.moveTo("a folder/debugged.ss", "$0logits = ");
  await editor.press("F9");
  await editor.clickLens("Debug");
  await expect(editor.prompt).toContainText("batch = 32");
  await editor.press("Enter");
  await expectStop("main", 9);
  await editor.press("F11");
  await expectStop("scores", 4);
  await expect(frames).toHaveCount(2);
  await editor.press("F10");
  await expectStop("scores", 5);
  await expect(variables).toContainText("[b=32 C=10] Logit over C");
  await expect(variables.locator(".expression .name")).toHaveText([/^x\b/, /^z\b/]);
  await editor.screenshot("breakpoint");

  await editor.press("F5");
  await expect(page.locator(".exception-widget")).toContainText("ShapeError");
  await expectStop("main", 13);
  await expect(variables).toContainText("0 to 31");
  await expect(page.locator(".repl .monaco-list-row")).toHaveText([/scored/, /labelled/]);
  await editor.screenshot("exception");
  await editor.press("Shift+F5");
  await expect(page.locator(".debug-toolbar")).toBeHidden();

  await test.step("a launch configuration passes its arguments", async () => {
    const program = `\${workspaceFolder}/a folder/debugged.ss`;
    const launch = { type: "shapescript", request: "launch", program, args: ["--batch", "5"] };
    const configurations = [{ name: "Five rows", ...launch }];
    editor.write(".vscode/launch.json", JSON.stringify({ version: "0.2.0", configurations }));
    await expect(page.locator(".start-debug-action-item")).toContainText("Five rows");
    await editor.press("F5");
    await expectStop("main", 9);
    await expect(variables).toContainText("[batch=5 C=10]");
    await editor.press("F5");
    // Equal scores give each of 10 classes a tenth, and ln 10 is 2.3026.
    await expect(page.locator(".repl")).toContainText("2.302");
    await expect(page.locator(".debug-toolbar")).toBeHidden();
  });
  await editor.command("View: Toggle Panel Visibility");
  await editor.press("Control+Shift+e");
});
