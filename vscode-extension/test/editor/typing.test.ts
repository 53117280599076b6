/** What the grammar and the language configuration give, with no help from the server. */
import { expect } from "@playwright/test";
import { test } from "./launch";

test("Enter continues doc comments and follows blocks", async ({ editor }) => {
  await editor.open("typed.ss", "");
  await editor.type("## One,\ntwo.\n");
  for (const _ of "## ") await editor.press("Backspace");
  await editor.type("fn same(x: [b]) -> [b]:  # note\nreturn x \ndim C = 3");
  await editor.press("Control+/");
  const header = "## One,\n## two.\nfn same(x: [b]) -> [b]:  # note\n";
  await editor.expectSaved("typed.ss", `${header}    return x \n# dim C = 3`);
});

test("a fence in Markdown is coloured, up to its end", async ({ editor }) => {
  await editor.open("notes.md", "```shapescript\ndim Inside = 3\n```\n\ndim Outside = 3\n");
  const tokens = (text: string) =>
    editor.source.locator(".view-line", { hasText: text }).locator("span > span");
  await expect(tokens("Inside").first()).toHaveText("dim");
  await expect(tokens("Outside")).toHaveCount(1);
});
