/** Asks for the options of `main` before a run, and remembers the answers for each file. */
import * as vscode from "vscode";
import { inert } from "./messages";
import type { Option } from "./protocol";

/** By the option's name. One that keeps its default has none, and so follows the source. */
type Answers = Map<string, string>;

/** The words for the command line, or nothing if the user backs out. */
export async function askForOptions(
  memory: vscode.Memento,
  uri: vscode.Uri,
  options: Option[],
  title: string,
): Promise<string[] | undefined> {
  if (options.length === 0) return [];
  const key = `options ${uri}`;
  const answers: Answers = new Map(memory.get<[string, string][]>(key, []));
  const words = () => options.flatMap((option) => asWords(option, answers.get(option.name)));
  for (;;) {
    const required = options.find((one) => one.default === null && !answers.has(one.name));
    const chosen = required ?? (await pick(options, answers, title, words()));
    if (chosen === "start") return words();
    if (!chosen) return undefined;
    const answer = await ask(chosen, answers.get(chosen.name), title);
    if (answer === undefined && required) return undefined;
    if (answer === undefined) continue;
    if (answer.trim() === "" || answer === typedDefault(chosen)) answers.delete(chosen.name);
    else answers.set(chosen.name, answer);
    await memory.update(key, [...answers]);
  }
}

async function pick(options: Option[], answers: Answers, title: string, words: string[]) {
  const items: (vscode.QuickPickItem & { choice?: Option | "start" })[] = [
    { label: `$(play) ${inert(title)}`, description: inert(words.join(" ")), choice: "start" },
    { label: "options", kind: vscode.QuickPickItemKind.Separator },
    ...options.map((option) => ({
      label: inert(`${option.name} = ${answers.get(option.name) ?? option.default}`),
      description: option.type + (answers.has(option.name) ? "" : ", the default"),
      choice: option,
    })),
  ];
  const placeHolder = "Press Enter to start, or pick an option to change it";
  return (await vscode.window.showQuickPick(items, { placeHolder, ignoreFocusOut: true }))?.choice;
}

function ask(option: Option, last: string | undefined, title: string) {
  const declared = `${option.name}: ${option.type}`;
  if (option.form === "flag") {
    const choices = ["True", "False", ...(option.type.endsWith("None") ? ["None"] : [])];
    return vscode.window.showQuickPick(choices, { title, placeHolder: declared });
  }
  const remarks = [
    option.default === null ? `${declared} is required.` : `${declared} = ${option.default}.`,
    option.form === "list" ? " Put spaces between its elements." : "",
    option.default === null ? "" : " Leave it empty for the default.",
  ];
  return vscode.window.showInputBox({
    title,
    prompt: inert(remarks.join("")),
    value: last ?? typedDefault(option),
    ignoreFocusOut: true,
    validateInput: (text) =>
      option.default === null && !text.trim() ? `${option.name} needs a value.` : undefined,
  });
}

/** As the command line would take it. Empty for a default that is computed. */
function typedDefault(option: Option): string {
  const literal = /^(?:"([^"\\]*)"|(True|False|None|-?[\d._e-]+)|\[([\d\s.,_e-]*)\])$/;
  const [, text, word, numbers] = literal.exec(option.default ?? "") ?? [];
  return text ?? word ?? numbers?.replaceAll(",", "") ?? "";
}

function asWords({ name, form }: Option, answer: string | undefined): string[] {
  if (answer === undefined) return [];
  if (form !== "list") return [`--${name}=${answer}`];
  const elements = [...answer.matchAll(/"([^"]*)"|\S+/g)].map(([word, quoted]) => quoted ?? word);
  return [`--${name}`, ...elements];
}
