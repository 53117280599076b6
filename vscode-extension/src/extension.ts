/** The entry point: connects the server, the views and the commands to VS Code's events. */
import * as vscode from "vscode";
import { explain, runFile, showGeneratedCode, showSummary } from "./commands";
import { Python } from "./python";
import { Server } from "./server";
import { showStatus } from "./status";
import { Views } from "./views";

let running: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("ShapeScript", { log: true });
  const python = new Python(log);
  const server = new Server(log, python);
  running = server;
  const searchIfMissing = () => server.status.state === "missing" && server.searchAgain();
  context.subscriptions.push(
    log,
    python,
    new Views(server),
    showStatus(server),
    command("showGeneratedCode", showGeneratedCode),
    command("showSummary", (target, call) => showSummary(server, target, call)),
    command("explain", () => explain(server)),
    command("runFile", (target) => runFile(server, target)),
    command("restartServer", () => server.restart()),
    command("showLog", async () => log.show(true)),
    vscode.workspace.onDidChangeConfiguration((change) => {
      // The server hears of the other settings as it runs.
      if (change.affectsConfiguration("shapescript.serverPath")) void server.restart();
    }),
    vscode.workspace.onDidGrantWorkspaceTrust(() => server.restart()),
    vscode.workspace.onDidChangeWorkspaceFolders(() => server.searchAgain()),
    python.onDidChangeInterpreter(() => server.searchAgain()),
    // These are the moments when someone comes back from installing it.
    vscode.window.onDidChangeWindowState(searchIfMissing),
    vscode.window.onDidChangeActiveTextEditor(searchIfMissing),
  );
  void server.restart();
}

export async function deactivate(): Promise<void> {
  await running?.dispose();
}

/** Registers a command whose failure is shown as a message. */
function command(
  name: string,
  action: (target?: vscode.Uri | string, call?: string) => Promise<void>,
): vscode.Disposable {
  return vscode.commands.registerCommand(`shapescript.${name}`, (target, call) =>
    action(target, call).catch(
      (error: Error) => void vscode.window.showErrorMessage(error.message),
    ),
  );
}
