/** Runs programs in VS Code's terminal, as tasks, so that no shell reads their arguments. */
import * as vscode from "vscode";
import type { Command } from "./environments";

export type Place = { cwd?: string; env?: Record<string, string> };

export function task(name: string, [program, ...args]: Command, place: Place): vscode.Task {
  refuseVariables([program, ...args, place.cwd ?? ""]);
  const folder = place.cwd && vscode.workspace.getWorkspaceFolder(vscode.Uri.file(place.cwd));
  return new vscode.Task(
    // VS Code tells tasks apart by their definitions.
    { type: "shapescript", name },
    folder || vscode.TaskScope.Workspace,
    name,
    "ShapeScript",
    new vscode.ProcessExecution(program, args, place),
  );
}

/** A task or a launch configuration expands such text, and there is no way to escape it. */
export function refuseVariables(words: string[]): void {
  const variable = words.map((word) => /\$\{.*\}/.exec(word)?.[0]).find(Boolean);
  if (variable) {
    throw new Error(`VS Code would take ${variable} for a variable. Run this from a terminal.`);
  }
}

/** One after another, until one fails. Says whether all succeeded. */
export async function runInTerminal(
  name: string,
  commands: Command[],
  place: Place = {},
): Promise<boolean> {
  for (const [index, command] of commands.entries()) {
    const step = commands.length > 1 ? `${name}, step ${index + 1}` : name;
    if ((await exitCode(task(step, command, place))) !== 0) return false;
  }
  return true;
}

async function exitCode(started: vscode.Task): Promise<number | undefined> {
  const listeners: vscode.Disposable[] = [];
  const ended = new Promise<number | undefined>((resolve) => {
    const end = (event: { execution: vscode.TaskExecution; exitCode?: number | undefined }) => {
      if (event.execution.task.name === started.name) resolve(event.exitCode);
    };
    // The second alone comes if the process never started.
    listeners.push(vscode.tasks.onDidEndTaskProcess(end), vscode.tasks.onDidEndTask(end));
  });
  try {
    await vscode.tasks.executeTask(started);
    return await ended;
  } finally {
    for (const listener of listeners) listener.dispose();
  }
}
