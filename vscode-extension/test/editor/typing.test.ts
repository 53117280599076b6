/** Typing, with suggestions and all else as VS Code comes. */
import { expect } from "@playwright/test";
import type { Editor } from "./editor";
import { test } from "./launch";

const HEAD = "fn f(x: [b C], g: [b C]) -> [b C]:\n    ";

/** With the cursor at its end, once the server and the language's configuration are there. */
async function start(editor: Editor, name: string, text: string): Promise<void> {
  await editor.openServed(name, `${text}?`);
  await expect(editor.squiggles).not.toHaveCount(0);
  for (const key of ["Control+End", "Backspace"]) await editor.press(key);
}

test("Enter makes a new line while suggestions show, and Tab accepts one", async ({ editor }) => {
  editor.write("enter/sizes.ss", "dim Width = 3\n");
  await start(editor, "enter/typed.ss", HEAD);
  let text = HEAD;
  for (const [line, offered] of [
    ["h = x |> relu", "relu"],
    ["g = -g", "gather"],
    ["y = h as Logit over ", "C"],
    ["z = ab", "abs"],
  ] as const) {
    await editor.typeUntilSuggested(line, offered);
    await editor.press("Enter");
    text += `${line}\n    `;
    await editor.expectText(text);
  }
  await editor.typeUntilSuggested("return softma", "softmax");
  await editor.screenshot("suggestions");
  await editor.press("Tab");
  await editor.expectText(`${text}return softmax`);
  await editor.typeUntilSuggested("\nimport ", "sizes");
  await editor.type("siz ");
  await editor.expectText(`${text}return softmax\nimport siz `);
});

test("accepting over= opens the list of axes", async ({ editor }) => {
  await start(editor, "over.ss", HEAD);
  await editor.typeUntilSuggested("return softmax(x, ov", "over=");
  await editor.press("Tab");
  const labels = editor.suggestions.locator(".monaco-list-row .label-name");
  await expect(labels).toHaveText(["b", "C", "all"]);
  await editor.screenshot("axes");
  for (const key of ["ArrowDown", "Enter"]) await editor.press(key);
  await editor.expectText(`${HEAD}return softmax(x, over=C)`);
});

test("Tab goes through a snippet, whatever is suggested", async ({ editor }) => {
  await start(editor, "snippet.ss", "dim Classes = 3\n");
  await editor.typeUntilSuggested("fn", "fn main");
  await editor.press("Tab");
  await expect(editor.source).toContainText("name");
  for (const word of ["scale", "z"]) {
    await editor.type(word);
    await editor.press("Tab");
  }
  await editor.typeUntilSuggested("n C", "Classes");
  await editor.press("Tab");
  await editor.type("n");
  await editor.expectText("dim Classes = 3\nfn scale(z: [n C]) -> [n]:\n    return z");
});

test("blocks, pipelines and doc comments are indented as they are typed", async ({ editor }) => {
  await start(editor, "typed.ss", "");
  // What is typed, and what then stands from the start of that line. Each step waits, as the
  // server's answer is dropped if more has been typed meanwhile.
  let above = "";
  for (const [keys, shown] of [
    ["## Scales.\n", "## Scales.\n"],
    ["fn f(x: [b]) -> [b]:  # note\n", "fn f(x: [b]) -> [b]:  # note\n    "],
    ["if b > 1:\n", "    if b > 1:\n        "],
    ["x = x\n", "        x = x\n        "],
    ["|>", "            |>"],
    [" relu\n", "            |> relu\n        "],
    ["elif b > 0:", "    elif b > 0:"],
    ["\n", "    elif b > 0:\n        "],
    ["x = -x\n", "        x = -x\n        "],
    ["else:\n", "    else:\n        "],
    ["return x\n", "        return x\n    "],
    ["return x\n", "    return x\n"],
  ] as const) {
    await editor.type(keys);
    await editor.expectText(above + shown);
    above += shown.slice(0, shown.lastIndexOf("\n") + 1);
  }
  await editor.type("## One two");
  for (const key of ["Control+ArrowLeft", "Enter"]) await editor.press(key);
  await editor.expectText(`${above}## One \n## two`);
});

test("a fence in Markdown is coloured, up to its end", async ({ editor }) => {
  await editor.open("notes.md", "```shapescript\ndim Inside = 3\n```\n\ndim Outside = 3\n");
  const tokens = (text: string) =>
    editor.source.locator(".view-line", { hasText: text }).locator("span > span");
  await expect(tokens("Inside").first()).toHaveText("dim");
  await expect(tokens("Outside")).toHaveCount(1);
});
