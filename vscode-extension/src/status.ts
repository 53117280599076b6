/** The status bar's item, shown while a ShapeScript file has the focus, or the server is down. */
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
    item.text = TEXTS[state];
    item.tooltip = `${detail}\nClick to ${server.isDown ? "try again" : "see the log"}.`;
    item.accessibilityInformation = { label: `ShapeScript server ${state}: ${detail}` };
    item.backgroundColor = server.isDown
      ? new vscode.ThemeColor("statusBarItem.warningBackground")
      : undefined;
    item.command = server.isDown ? "shapescript.restartServer" : "shapescript.showLog";
    const language = vscode.window.activeTextEditor?.document.languageId;
    if (server.isDown || language === "shapescript") item.show();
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
