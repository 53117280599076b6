/** Panels that show a model's summary, and follow its source. `page/` has what runs inside. */
import * as vscode from "vscode";
import type { Subject, Update } from "./page/summary";
import * as protocol from "./protocol";
import { onSourceChange } from "./refreshing";
import type { Server } from "./server";

const TYPE = "shapescript.summary";

export class Summaries implements vscode.Disposable {
  private readonly panels = new Map<vscode.WebviewPanel, Subject>();
  private readonly listeners: vscode.Disposable;

  constructor(
    private readonly server: Server,
    private readonly files: vscode.Uri,
  ) {
    this.listeners = vscode.Disposable.from(
      vscode.window.registerWebviewPanelSerializer(TYPE, {
        deserializeWebviewPanel: async (panel, state?: { subject: Subject }) => {
          if (state) this.adopt(panel, state.subject);
          else panel.dispose();
        },
      }),
      onSourceChange(server, () => {
        for (const [panel, subject] of this.panels) void this.fill(panel, subject);
      }),
    );
  }

  show(subject: Subject): void {
    for (const [panel, { uri, call }] of this.panels) {
      if (uri !== subject.uri || call !== subject.call) continue;
      panel.reveal(undefined, true);
      return;
    }
    const title = `${subject.call.split("(")[0]} (summary)`;
    const place = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
    const options = { enableFindWidget: true };
    this.adopt(vscode.window.createWebviewPanel(TYPE, title, place, options), subject);
  }

  private adopt(panel: vscode.WebviewPanel, subject: Subject): void {
    const { webview } = panel;
    const file = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(this.files, name));
    const policy = `default-src 'none'; style-src ${webview.cspSource}; script-src ${webview.cspSource}`;
    this.panels.set(panel, subject);
    panel.onDidDispose(() => this.panels.delete(panel));
    // The page asks each time that it loads, which is whenever its tab comes to the front.
    webview.onDidReceiveMessage(() => this.fill(panel, subject));
    webview.options = { enableScripts: true, localResourceRoots: [this.files] };
    webview.html = `<!doctype html>
      <meta http-equiv="Content-Security-Policy" content="${policy}">
      <link rel="stylesheet" href="${file("summary.css")}">
      <body><script src="${file("summary.js")}"></script></body>`;
  }

  private async fill(panel: vscode.WebviewPanel, subject: Subject): Promise<void> {
    if (!panel.visible) return;
    const summary = await this.server
      .request(protocol.summary, subject)
      .catch((error: Error) => ({ reason: error.message }));
    const update: Update = { subject, summary };
    if (this.panels.has(panel)) await panel.webview.postMessage(update);
  }

  dispose(): void {
    this.listeners.dispose();
  }
}
