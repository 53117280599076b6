/**
 * Read-only documents that follow the source: generated code and explanations.
 * They are files of a file system, since VS Code restores no other documents after a reload, and a
 * view's address holds all that is needed to fill it.
 */
import * as path from "node:path";
import * as vscode from "vscode";
import * as protocol from "./protocol";
import { onSourceChange } from "./refreshing";
import type { Server } from "./server";

const SCHEME = "shapescript";
const OUT_OF_DATE = "# Out of date";
const LAST_GOOD = "lastGoodViews";

export type View = { kind: "code"; uri: string } | { kind: "explanation"; code: string };

export function address(view: View): vscode.Uri {
  const title =
    view.kind === "code"
      ? `${path.posix.parse(vscode.Uri.parse(view.uri).path).name} (generated).py`
      : `${view.code}.md`;
  return vscode.Uri.from({ scheme: SCHEME, path: `/${title}`, query: JSON.stringify(view) });
}

function refuse(): never {
  throw vscode.FileSystemError.NoPermissions();
}

export class Views implements vscode.FileSystemProvider, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  readonly onDidChangeFile = this.changed.event;
  private readonly faded = vscode.window.createTextEditorDecorationType({ opacity: "0.5" });
  private readonly labelled = vscode.window.createTextEditorDecorationType({
    after: {
      contentText: "⚠ out of date",
      color: new vscode.ThemeColor("editorWarning.foreground"),
    },
  });
  private readonly listeners: vscode.Disposable;
  /** Code is broken most of the time while one types, so each view keeps its last good text. */
  private readonly lastGood: Map<string, string>;
  /** VS Code reads a file again only if this has grown. */
  private modified = Date.now();

  constructor(
    private readonly server: Server,
    private readonly memory: vscode.Memento,
  ) {
    const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
    const shown = tabs.map(({ input }) => input instanceof vscode.TabInputText && `${input.uri}`);
    const kept = memory.get<[string, string][]>(LAST_GOOD, []);
    this.lastGood = new Map(kept.filter(([uri]) => shown.includes(uri)));
    this.listeners = vscode.Disposable.from(
      vscode.workspace.registerFileSystemProvider(SCHEME, this, {
        isCaseSensitive: true,
        isReadonly: true,
      }),
      vscode.workspace.onDidChangeTextDocument(({ document }) => {
        if (document.uri.scheme === SCHEME) this.markStale();
      }),
      vscode.window.onDidChangeVisibleTextEditors(() => this.markStale()),
      onSourceChange(server, () => {
        const open = vscode.workspace.textDocuments.filter(({ uri }) => uri.scheme === SCHEME);
        this.modified++;
        this.changed.fire(open.map(({ uri }) => ({ uri, type: vscode.FileChangeType.Changed })));
      }),
      this.changed,
      this.faded,
      this.labelled,
    );
  }

  stat(uri: vscode.Uri): vscode.FileStat {
    if (!uri.query) throw vscode.FileSystemError.FileNotFound(uri);
    return { type: vscode.FileType.File, ctime: 0, mtime: this.modified, size: 0 };
  }

  async readFile(uri: vscode.Uri): Promise<Uint8Array> {
    return Buffer.from(await this.content(uri));
  }

  readonly watch = () => vscode.Disposable.from();
  readonly readDirectory = () => [];
  readonly createDirectory = refuse;
  readonly writeFile = refuse;
  readonly delete = refuse;
  readonly rename = refuse;

  private async content(uri: vscode.Uri): Promise<string> {
    const { text, reason } = await this.fetch(JSON.parse(uri.query)).catch((error: Error) => ({
      text: null,
      reason: error.message,
    }));
    const earlier = this.lastGood.get(uri.toString());
    if (text === null) {
      const notice = `${earlier ? OUT_OF_DATE : "# Not available"}: ${reason}`;
      return `${notice.replaceAll("\n", "\n# ")}\n${earlier ?? ""}`;
    }
    if (text !== earlier) {
      void this.memory.update(LAST_GOOD, [...this.lastGood.set(uri.toString(), text)]);
    }
    return text;
  }

  private async fetch(view: View): Promise<{ text: string | null; reason: string | null }> {
    if (view.kind === "code") {
      const { code, reason } = await this.server.request(protocol.generatedCode, { uri: view.uri });
      return { text: code, reason };
    }
    const answer = await this.server.request(protocol.explanation, { code: view.code });
    return { text: answer?.markdown ?? null, reason: `there is no code ${view.code}` };
  }

  /** The notice at the top scrolls out of sight, so the code fades and each gap in it has a label. */
  private markStale(): void {
    for (const editor of vscode.window.visibleTextEditors) {
      const { document } = editor;
      if (document.uri.scheme !== SCHEME) continue;
      const notice = document.lineAt(0).text;
      const hoverMessage = new vscode.MarkdownString().appendText(notice.slice("# ".length));
      const length = notice.startsWith(OUT_OF_DATE) ? document.lineCount - 1 : 0;
      const lines = Array.from({ length }, (_, above) => document.lineAt(above + 1));
      const gaps = lines.filter(({ text }, at) => !text && lines[at - 1]?.text);
      const code = lines.filter(({ text }) => text).map(({ range }) => ({ range, hoverMessage }));
      editor.setDecorations(this.faded, code);
      editor.setDecorations(
        this.labelled,
        gaps.map(({ range }) => range),
      );
    }
  }

  dispose(): void {
    this.listeners.dispose();
  }
}
