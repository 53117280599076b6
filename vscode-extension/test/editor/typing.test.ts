/** What the grammar and the language configuration give, with no help from the server. */
import { expect } from "@playwright/test";
import { test } from "./launch";

test("Enter continues doc comments and follows blocks", async ({ editor }) => {
  await editor.open("typed.ss", "");
  // The language's configuration loads some time after its first file opens.
  await expect(async () => {
    await editor.press("Control+/");
    await expect(editor.source).toContainText("#", { timeout: 2000 });
  }).toPass();
  for (const keys of ["Control+a", "Delete"]) await editor.press(keys);
  // VS Code skips its rules for Enter until the lines above are coloured, so each step waits.
  let text = "";
  const enter = async (line: string, nextLine: string) => {
    await editor.type(`${line}\n`);
    text += `${line}\n${nextLine}`;
    await editor.expectSaved("typed.ss", text);
  };
  await enter("fn same(x: [b]) -> [b]:  # note", "    ");
  await enter("return x", "");
  await enter("## One,", "## ");
  await enter("two.", "## ");
  await enter("", "");
  await editor.type("dim C = 3");
  await editor.press("Control+/");
  await editor.expectSaved("typed.ss", `${text}# dim C = 3`);
});

test("a fence in Markdown is coloured, up to its end", async ({ editor }) => {
  await editor.open("notes.md", "```shapescript\ndim Inside = 3\n```\n\ndim Outside = 3\n");
  const tokens = (text: string) =>
    editor.source.locator(".view-line", { hasText: text }).locator("span > span");
  await expect(tokens("Inside").first()).toHaveText("dim");
  await expect(tokens("Outside")).toHaveCount(1);
});
