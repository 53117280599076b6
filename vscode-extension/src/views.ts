/**
 * Read-only documents that follow the source: generated code, summaries and explanations.
 * A view's address holds all that is needed to fill it, so views survive a reload of the window.
 */
import * as path from "node:path";
import * as vscode from "vscode";
import * as protocol from "./protocol";
import type { Server } from "./server";

const SCHEME = "shapescript";
const TYPING_PAUSE_MS = 150;

export type View =
  | { kind: "code"; uri: string }
  | { kind: "summary"; uri: string; call: string }
  | { kind: "explanation"; code: string };

export function address(view: View): vscode.Uri {
  return vscode.Uri.from({ scheme: SCHEME, path: `/${title(view)}`, query: JSON.stringify(view) });
}

function title(view: View): string {
  switch (view.kind) {
    case "code":
      return `${path.posix.parse(vscode.Uri.parse(view.uri).path).name} (generated).py`;
    case "summary":
      return `${view.call.split("(")[0]} (summary).txt`;
    case "explanation":
      return `${view.code}.md`;
  }
}

export class Views implements vscode.TextDocumentContentProvider, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changed.event;
  /** Code is broken most of the time while one types, so each view keeps its last good text. */
  private readonly lastGood = new Map<string, string>();
  private readonly listeners: vscode.Disposable;
  private pause: NodeJS.Timeout | undefined;

  constructor(private readonly server: Server) {
    this.listeners = vscode.Disposable.from(
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
      vscode.workspace.onDidChangeTextDocument(({ document }) => {
        if (document.languageId === "shapescript") this.refreshSoon();
      }),
      vscode.workspace.onDidCloseTextDocument(({ uri }) => this.lastGood.delete(uri.toString())),
      // An imported file may have changed on the disk.
      vscode.languages.onDidChangeDiagnostics(({ uris }) => {
        if (uris.some((uri) => uri.path.endsWith(".ss"))) this.refreshSoon();
      }),
      server.onDidChangeStatus(() => this.refreshSoon()),
    );
  }

  async provideTextDocumentContent(uri: vscode.Uri): Promise<string> {
    const { text, reason } = await this.fetch(JSON.parse(uri.query)).catch((error: Error) => ({
      text: null,
      reason: error.message,
    }));
    if (text !== null) {
      this.lastGood.set(uri.toString(), text);
      return text;
    }
    const earlier = this.lastGood.get(uri.toString());
    const notice = `${earlier ? "Out of date" : "Not available"}: ${reason}`;
    return `${notice.replace(/^/gm, "# ")}\n${earlier ?? ""}`;
  }

  private async fetch(view: View): Promise<{ text: string | null; reason: string | null }> {
    switch (view.kind) {
      case "code": {
        const { code, reason } = await this.server.request(protocol.generatedCode, {
          uri: view.uri,
        });
        return { text: code, reason };
      }
      case "summary":
        return this.server.request(protocol.summary, { uri: view.uri, call: view.call });
      case "explanation": {
        const answer = await this.server.request(protocol.explanation, { code: view.code });
        return { text: answer?.markdown ?? null, reason: `there is no code ${view.code}` };
      }
    }
  }

  private refreshSoon(): void {
    clearTimeout(this.pause);
    this.pause = setTimeout(() => {
      for (const { uri } of vscode.workspace.textDocuments) {
        if (uri.scheme === SCHEME) this.changed.fire(uri);
      }
    }, TYPING_PAUSE_MS);
  }

  dispose(): void {
    clearTimeout(this.pause);
    this.listeners.dispose();
    this.changed.dispose();
  }
}
