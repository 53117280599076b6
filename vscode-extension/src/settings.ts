/** Reads the settings into a search, and writes the programs that the user picks. */
import * as vscode from "vscode";
import { identify, type Search, type Setting } from "./locate";
import { inEnvironment, program, thisMachine } from "./machine";
import { offer } from "./messages";
import type { PythonExtension } from "./python";

export function settings(): vscode.WorkspaceConfiguration {
  return vscode.workspace.getConfiguration("shapescript");
}

/** `folder`, if given, is searched before the workspace's. */
export type Searches = (folder?: string) => Search;

export function searches(context: vscode.ExtensionContext, python: PythonExtension): Searches {
  return (folder) => {
    const open = (vscode.workspace.workspaceFolders ?? []).map(({ uri }) => uri.fsPath);
    const folders = folder ? [...new Set([folder, ...open])] : open;
    return {
      machine: thisMachine,
      serverPath: settings().get("serverPath", "").trim(),
      pythonPath: settings().get("pythonPath", "").trim(),
      folders,
      trusted: vscode.workspace.isTrusted,
      interpreter: () => python.interpreter(folders[0]),
      bundle: context.asAbsolutePath("dist/python"),
    };
  };
}

/** Changes the workspace's value if it has one, and else the user's, unless `isLocal`. */
export async function change(setting: Setting, value?: string, isLocal = false): Promise<void> {
  const isOwn = settings().inspect(setting)?.workspaceValue !== undefined;
  const inWorkspace = vscode.workspace.isTrusted && (isOwn || (isLocal && !!vscode.workspace.name));
  await settings().update(setting, value, !inWorkspace);
}

export async function chooseServer(): Promise<void> {
  const file = await chooseFile("Choose shapescript-lsp");
  if (file) await change("serverPath", file);
}

/** Says whether one was chosen. */
export async function choosePython(search: Search, isLocal = false): Promise<boolean> {
  const { machine } = search;
  // The dialog of macOS follows an environment's link to its base, so a folder will do there too.
  const chosen = await chooseFile("Choose a Python, 3.11 or later", machine.platform === "darwin");
  if (!chosen) return false;
  const file = program(machine, inEnvironment(machine, chosen, "python")) ?? chosen;
  const python = await identify(search, file);
  if (python?.isRecent) {
    await change("pythonPath", file, isLocal);
    return true;
  }
  const problem = python
    ? `${file} is Python ${python.version}, and ShapeScript needs 3.11 or later.`
    : `${file} did not start as Python 3.`;
  return !!(await offer(problem, { "Choose Another…": () => choosePython(search, isLocal) }));
}

async function chooseFile(title: string, canSelectFolders = false): Promise<string | undefined> {
  const options = { title, openLabel: "Choose", canSelectFiles: true, canSelectFolders };
  return (await vscode.window.showOpenDialog(options))?.[0]?.fsPath;
}
