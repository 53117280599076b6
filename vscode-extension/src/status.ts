/** The status bar's item, shown while a ShapeScript file has the focus. */
import * as vscode from "vscode";
import type { Server } from "./server";

const TEXTS = {
  starting: "$(loading~spin) ShapeScript: starting",
  running: "$(check) ShapeScript",
  stopped: "$(error) ShapeScript: stopped",
  missing: "$(warning) ShapeScript: no server",
};

export function showStatus(server: Server): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Left);
  item.name = "ShapeScript Server";
  const update = () => {
    const { state, detail } = server.status;
    const down = state === "stopped" || state === "missing";
    item.text = TEXTS[state];
    item.tooltip = detail;
    item.accessibilityInformation = { label: `ShapeScript server ${state}: ${detail}` };
    item.backgroundColor = down
      ? new vscode.ThemeColor("statusBarItem.warningBackground")
      : undefined;
    item.command = state === "missing" ? "shapescript.restartServer" : "shapescript.showLog";
    if (vscode.window.activeTextEditor?.document.languageId === "shapescript") item.show();
    else item.hide();
  };
  update();
  return vscode.Disposable.from(
    item,
    server.onDidChangeStatus(update),
    vscode.window.onDidChangeActiveTextEditor(update),
    // Choosing a language for a document opens it anew.
    vscode.workspace.onDidOpenTextDocument(update),
  );
}
