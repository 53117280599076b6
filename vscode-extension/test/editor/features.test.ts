/** The server's features, as they appear in VS Code. */
import * as path from "node:path";
import { expect } from "@playwright/test";
import { test, WINDOW } from "./launch";
import { AVERAGE, CLASSIFIER, IMPORTER, MAIN, MODEL, SIZES } from "./programs";

test("a mistake has a squiggle and a code, beside hints and hovers", async ({ editor }, info) => {
  await editor.openServed("classifier.ss", CLASSIFIER);
  await expect(editor.squiggles).toHaveCount(1);
  await expect(editor.source).toContainText(/probs:?\s*\[b\sC\]\sProb\sover\sC/);
  await editor.moveTo("classifier.ss", "softmax(log$0its");
  await editor.showHover("[b C] Logit over C");

  await editor.command("Notifications: Clear All Notifications");
  await editor.command("View: Toggle Primary Side Bar Visibility");
  await editor.moveTo("classifier.ss", "cross_entropy(pr$0obs");
  const folder = process.env.SHAPESCRIPT_SCREENSHOTS ?? info.outputDir;
  for (const [colorScheme, style] of [
    ["dark", "vs-dark"],
    ["light", "vs"],
  ] as const) {
    await editor.page.emulateMedia({ colorScheme });
    await expect(editor.page.locator(".monaco-workbench")).toContainClass(style);
    await editor.showHover("[b C] Prob over C");
    await expect(editor.hover).toContainText("E0501");
    await expect(editor.hover).not.toContainText("Checking for quick fixes");
    await expect(editor.page.locator('[id="status.problems"]')).toContainText("1");
    const file = path.join(folder, `vscode-${colorScheme}.png`);
    await editor.page.screenshot({ path: file, animations: "disabled" });
  }
  await editor.command("View: Toggle Primary Side Bar Visibility");
});

test("after over= the operand's axes are offered", async ({ editor }) => {
  await editor.openServed("complete.ss", AVERAGE.replace("over=b", "over="));
  await editor.moveTo("complete.ss", "over=$0");
  const list = editor.page.locator(".suggest-widget.visible");
  await editor.pressUntil(["Control+Space"], list, "C");
  const labels = list.locator(".monaco-list-row .label-name");
  await expect.poll(() => labels.allInnerTexts()).toEqual(expect.arrayContaining(["b", "C"]));
  expect(await labels.allInnerTexts()).not.toContain("average");
  await labels.getByText("b", { exact: true }).click();
  await editor.expectSaved("complete.ss", AVERAGE);
});

test("a dim leads to its declaration in another file", async ({ editor }) => {
  editor.write("jump/sizes.ss", SIZES);
  await editor.openServed("jump/importer.ss", IMPORTER);
  await editor.moveTo("jump/importer.ss", "-> [b $0C]");
  await editor.pressUntil(["F12"], editor.activeTab, "sizes.ss");
  await expect(editor.page.locator(".statusbar")).toContainText("Ln 4,");
});

test("renaming a dim changes both files", async ({ editor }) => {
  editor.write("rename/sizes.ss", SIZES);
  await editor.openServed("rename/importer.ss", IMPORTER);
  await editor.moveTo("rename/importer.ss", "-> [b $0C]");
  await editor.pressUntil(["F2"], editor.page.locator(".rename-box:visible"), "Rename");
  await editor.page.locator(".rename-box input").fill("Classes");
  await editor.press("Enter");
  await expect(editor.source).toContainText("Classes");
  await editor.expectSaved("rename/importer.ss", IMPORTER.replace(/\bC\b/g, "Classes"));
  await editor.expectSaved("rename/sizes.ss", SIZES.replace("dim C", "dim Classes"));
});

test("a quick fix takes the squiggle away", async ({ editor }) => {
  await editor.openServed("fix.ss", AVERAGE.replace("over=b", "over=C"));
  await expect(editor.squiggles).toHaveCount(1);
  await editor.moveTo("fix.ss", "me$0an(");
  const menu = editor.page.locator(".action-widget").first();
  await editor.pressUntil(["Control+."], menu, "over=b");
  // Until the mouse has moved, a transparent sheet covers the menu.
  const fix = menu.locator(".monaco-list-row", { hasText: "over=b" }).first();
  await fix.hover({ force: true });
  await fix.click();
  await expect(editor.squiggles).toHaveCount(0);
  await editor.expectSaved("fix.ss", AVERAGE);
});

test("formatting tidies the file", async ({ editor }) => {
  await editor.openServed("format.ss", AVERAGE.replace("C = 3", "C   =3"));
  await editor.command("Format Document");
  await editor.expectSaved("format.ss", AVERAGE);
});

test("the generated PyTorch follows the typing, and outlasts a broken line", async ({ editor }) => {
  await editor.openServed("live.ss", AVERAGE);
  await editor.command("ShapeScript: Show Generated PyTorch");
  await expect(editor.beside).toContainText("torch");
  // Only the lines in view are drawn, and a header of any length may come first.
  await editor.page.setViewportSize({ ...WINDOW, height: 2500 });
  await expect(editor.beside).toContainText("def average(");

  await editor.moveTo("live.ss", "average$0(");
  await editor.type("_score");
  await expect(editor.beside).toContainText("def average_score(");
  await editor.moveTo("live.ss", "over=b)$0");
  await editor.type(" +");
  await expect(editor.beside).toContainText("# Out of date");
  await expect(editor.beside).toContainText("def average_score(");
  await editor.page.setViewportSize(WINDOW);
});

test("the error under the cursor is explained", async ({ editor }) => {
  await editor.openServed("explain.ss", CLASSIFIER);
  await expect(editor.squiggles).toHaveCount(1);
  await editor.moveTo("explain.ss", "$0return cross_entropy");
  await editor.command("ShapeScript: Explain Error");
  await expect(editor.page.locator(".tab", { hasText: "E0501" })).toBeVisible();
  const preview = editor.page.frameLocator("iframe.webview").frameLocator("#active-frame");
  await expect(preview.locator("body")).toContainText(/logit/i);
});

test("a model's code lens opens its summary", async ({ editor }) => {
  await editor.openServed("tiny.ss", MODEL);
  await editor.page.locator(".codelens-decoration a").first().click();
  await expect(editor.beside).toContainText("head");
  await expect(editor.beside).toContainText(String(4 * 3 + 3));
});

test("the summary command asks for the model's arguments", async ({ editor }) => {
  await editor.openServed("asked.ss", MODEL);
  await editor.command("ShapeScript: Show Model Summary");
  await expect(editor.page.locator(".quick-input-widget input[type=text]")).toHaveValue(/^Tiny/);
  await editor.press("Enter");
  await expect(editor.beside).toContainText("head");
});

test("a file runs, though its folder's name looks like shell syntax", async ({ editor }) => {
  await editor.openServed("it's $(é); a folder/answer.ss", MAIN);
  await editor.page.locator(".codelens-decoration a").first().click();
  const terminal = editor.page.locator(".xterm-rows");
  await expect(terminal).toContainText("the answer is 42", { timeout: 90_000 });
  await editor.command("View: Toggle Panel Visibility");
});
