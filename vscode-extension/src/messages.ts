/** Messages whose buttons do something. */
import * as vscode from "vscode";

export type Choices = Record<string, (() => unknown) | false | undefined>;

/** A user's text, made such that VS Code finds neither a link nor an icon in it. */
export function inert(text: string): string {
  return text.replace(/(?<=[\]$])\(/g, "\u200b(");
}

/** Shows a button for each action. With a `detail`, it is a dialog. Gives the action's result. */
export async function offer(message: string, choices: Choices, detail?: string): Promise<unknown> {
  const labels = Object.keys(choices).filter((label) => choices[label]);
  const options = detail === undefined ? {} : { modal: true, detail };
  // Only an error stays on the screen until it is answered.
  const label = await vscode.window.showErrorMessage(inert(message), options, ...labels);
  const action = label && choices[label];
  return action ? action() : undefined;
}

export function complain(error: Error): void {
  void vscode.window.showErrorMessage(inert(error.message));
}

const TRUST_LABEL = "Trust This Folder…";
const manageTrust = () => vscode.commands.executeCommand("workbench.trust.manage");
export const TRUST: Choices = { [TRUST_LABEL]: manageTrust };

export async function suggestTrust(): Promise<void> {
  const message = "ShapeScript uses this folder's own environment only once you trust it.";
  if (await vscode.window.showInformationMessage(message, TRUST_LABEL)) await manageTrust();
}
