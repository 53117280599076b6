/** What the commands do. Menus pass them a Uri, code lenses a string, and the palette nothing. */
import * as path from "node:path";
import * as vscode from "vscode";
import { locateCommand } from "./locate";
import * as protocol from "./protocol";
import type { Server } from "./server";
import { address, type View } from "./views";

type Target = vscode.Uri | string | undefined;

export async function showGeneratedCode(target: Target): Promise<void> {
  await showBeside({ kind: "code", uri: source(target).toString() });
}

export async function showSummary(
  server: Server,
  target: Target,
  suggested?: string,
): Promise<void> {
  const uri = source(target).toString();
  let call = suggested ?? (await pickModel(server, uri));
  if (!call) return;
  // A code lens goes straight to the summary, unless the model needs sizes.
  if (!suggested || (await server.request(protocol.summary, { uri, call })).text === null) {
    call = await vscode.window.showInputBox({ prompt: "The model and its arguments", value: call });
  }
  if (call) await showBeside({ kind: "summary", uri, call });
}

async function pickModel(server: Server, uri: string): Promise<string | undefined> {
  const models = await server.request(protocol.models, { uri });
  if (models.length === 0) throw new Error("This file declares no model.");
  const items = models.map(({ name, call }) => ({ label: name, description: call }));
  return (items.length === 1 ? items[0] : await vscode.window.showQuickPick(items))?.description;
}

export async function explain(server: Server): Promise<void> {
  const given =
    codeAtCursor() ??
    (await vscode.window.showInputBox({ prompt: "The code to explain", placeHolder: "E0401" }));
  const code = given?.trim().toUpperCase();
  if (!code) return;
  if (!(await server.request(protocol.explanation, { code }))) {
    throw new Error(`ShapeScript has no code ${code}.`);
  }
  await vscode.commands.executeCommand(
    "markdown.showPreviewToSide",
    address({ kind: "explanation", code }),
  );
}

/** The code of the gravest diagnostic under the cursor, or else on its line. */
function codeAtCursor(): string | undefined {
  const editor = vscode.window.activeTextEditor;
  if (!editor) return undefined;
  const cursor = editor.selection.active;
  const line = editor.document.lineAt(cursor).range;
  const onLine = vscode.languages
    .getDiagnostics(editor.document.uri)
    .filter(
      ({ source, code, range }) => source === "shapescript" && code && range.intersection(line),
    )
    .sort((one, other) => one.severity - other.severity);
  const code = (onLine.find(({ range }) => range.contains(cursor)) ?? onLine[0])?.code;
  return (typeof code === "object" ? code.value : code)?.toString();
}

export async function runFile(server: Server, target: Target): Promise<void> {
  if (!vscode.workspace.isTrusted) throw new Error("Trust this workspace to run its files.");
  const uri = source(target);
  if (uri.scheme !== "file") throw new Error("Save the file before running it.");
  const file = uri.fsPath;
  // A task expands such text as a variable, and there is no way to escape it.
  if (/\$\{.*\}/.test(file)) {
    throw new Error(
      "VS Code would take part of this file's path for a variable. Run it from a terminal.",
    );
  }
  const program = await server.program();
  const command = locateCommand(program);
  if (!command) throw new Error(`There is no shapescript command beside ${program}.`);
  for (const document of vscode.workspace.textDocuments) {
    const unsaved =
      document.languageId === "shapescript" && document.isDirty && !document.isUntitled;
    if (unsaved && !(await document.save()))
      throw new Error("A file could not be saved, so nothing was run.");
  }
  const folder = vscode.workspace.getWorkspaceFolder(uri);
  const cwd = folder?.uri.fsPath ?? path.dirname(file);
  const task = new vscode.Task(
    { type: "shapescript", file },
    folder ?? vscode.TaskScope.Workspace,
    `Run ${path.basename(file)}`,
    "ShapeScript",
    new vscode.ProcessExecution(command, ["run", file], { cwd }),
  );
  task.presentationOptions = { clear: true };
  await vscode.tasks.executeTask(task);
}

function source(target: Target): vscode.Uri {
  if (target) return typeof target === "string" ? vscode.Uri.parse(target) : target;
  const document = vscode.window.activeTextEditor?.document;
  if (document?.languageId !== "shapescript") throw new Error("Open a ShapeScript file first.");
  return document.uri;
}

async function showBeside(view: View): Promise<void> {
  await vscode.window.showTextDocument(address(view), {
    viewColumn: vscode.ViewColumn.Beside,
    preserveFocus: true,
    preview: false,
  });
}
