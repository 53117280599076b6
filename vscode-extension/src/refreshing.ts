/** Tells views when what they show may have changed. */
import * as vscode from "vscode";
import type { Server } from "./server";

const TYPING_PAUSE_MS = 150;

export function onSourceChange(server: Server, refresh: () => void): vscode.Disposable {
  let pause: NodeJS.Timeout | undefined;
  const soon = () => {
    clearTimeout(pause);
    pause = setTimeout(refresh, TYPING_PAUSE_MS);
  };
  return vscode.Disposable.from(
    vscode.workspace.onDidChangeTextDocument(({ document }) => {
      if (document.languageId === "shapescript") soon();
    }),
    server.onDidChangeFiles(soon),
    server.onDidChangeStatus(soon),
    { dispose: () => clearTimeout(pause) },
  );
}
