/** The generated code and the summary, beside their source. */
import { expect } from "@playwright/test";
import { test } from "./launch";
import { AVERAGE, MODELS } from "./programs";

const TOWER = 2 * (12 * 12 + 12) + (12 * 3 + 3);

test("the generated PyTorch follows the typing and the disk, and outlasts a reload", async ({
  editor,
}) => {
  const marks = () =>
    editor.beside.evaluate(
      (view) =>
        [...view.querySelectorAll("span")].filter((span) =>
          getComputedStyle(span, "::after").content.includes("out of date"),
        ).length,
    );
  await editor.openServed("live.ss", AVERAGE);
  await editor.command("ShapeScript: Show Generated PyTorch");
  await expect(editor.beside).toContainText("def average(");
  await editor.moveTo("live.ss", "average$0(");
  await editor.type("_score");
  await expect(editor.beside).toContainText("def average_score(");
  expect(await marks()).toBe(0);

  await editor.moveTo("live.ss", "over=b)$0");
  await editor.type(" +");
  await expect(editor.beside).toContainText("# Out of date: Line 4");
  await expect(editor.beside).toContainText("def average_score(");
  await expect.poll(marks).toBeGreaterThan(3);
  await editor.screenshot("out-of-date");

  // With the source closed, the view has the window to itself.
  await editor.command("View: Revert and Close Editor");
  await expect(editor.source).toContainText("def average(");
  editor.write("live.ss", AVERAGE.replace("average", "on_disk"));
  await expect(editor.source).toContainText("def on_disk(");
  editor.write("live.ss", `${AVERAGE}?`);
  await expect(editor.source).toContainText("# Out of date: Line 5");

  await editor.reload();
  await expect(editor.source).toContainText("# Out of date: Line 5");
  await expect(editor.source).toContainText("def on_disk(");
  editor.write("live.ss", AVERAGE);
  await expect(editor.source).toContainText("def average(");
});

test("a summary has its total first and its weights closed, and follows", async ({ editor }) => {
  await editor.openServed("tower.ss", MODELS);
  await editor.clickLens(`${TOWER} parameters`);
  const page = editor.webview;
  const [total, weight] = [page.locator("h1"), page.getByText("weight: param").last()];
  await expect(total).toContainText(`${TOWER} parameters`);
  await expect(page.getByText("fc: Linear(12, 12)")).toBeVisible();
  await expect(weight).toBeHidden();
  await page.getByText("head: Linear").click();
  await expect(weight).toBeVisible();
  for (const figure of await page.locator(".figure:visible").all()) {
    await expect(figure).toBeInViewport({ ratio: 1 });
  }
  await editor.screenshot("summary");

  editor.write("tower.ss", MODELS.replace("Linear(Width, 3)", "Linear(Width, 4)"));
  await expect(total).toContainText(`${TOWER + 13} parameters`);
  await editor.reload();
  await expect(total).toContainText(`${TOWER + 13} parameters`);
  await expect(weight).toBeVisible();
  await editor.page.locator(".view-line", { hasText: "return" }).click();
  await editor.type("?");
  await expect(page.locator(".notice")).toContainText("Out of date");
});

test("the summary's prompt suggests a call that builds, and checks others", async ({ editor }) => {
  await editor.openServed("asked.ss", MODELS);
  await editor.clickLens("Summary");
  await expect(editor.input).toHaveValue("Block(12, 3)");
  await editor.type("10, 3");
  await expect(editor.prompt).toContainText("Width % Heads == 0");
  await editor.press("Enter");
  await editor.screenshot("summary-prompt");
  await editor.input.fill("Block(10, 5)");
  await editor.press("Enter");
  await expect(editor.webview.locator("h1")).toContainText(`${10 * 10 + 10} parameters`);
});
