/** Links the places in ShapeScript's errors. The terminal's own links end at a space. */
import { existsSync } from "node:fs";
import * as path from "node:path";
import * as vscode from "vscode";

const PLACE = /^(\s*(?:-->|:::) )((.+\.(?:ss|py)):(\d+):(\d+))\s*$/;

interface Link extends vscode.TerminalLink {
  file: string;
  position: vscode.Position;
}

export class Links implements vscode.TerminalLinkProvider<Link> {
  /** Where the last run started. */
  folder: string | undefined;

  provideTerminalLinks({ line, terminal }: vscode.TerminalLinkContext): Link[] {
    const [, arrow, place, name, row, column] = PLACE.exec(line) ?? [];
    if (!arrow || !place || !name) return [];
    // From VS Code 1.93, a shell reports where it is.
    const shell = (terminal as { shellIntegration?: { cwd?: vscode.Uri } }).shellIntegration?.cwd;
    const open = (vscode.workspace.workspaceFolders ?? []).map(({ uri }) => uri.fsPath);
    const file = [shell?.fsPath, this.folder, ...open]
      .filter((folder) => folder !== undefined)
      .map((folder) => path.resolve(folder, name))
      .find(existsSync);
    const position = new vscode.Position(
      Math.max(Number(row) - 1, 0),
      Math.max(Number(column) - 1, 0),
    );
    return file ? [{ startIndex: arrow.length, length: place.length, file, position }] : [];
  }

  async handleTerminalLink({ file, position }: Link): Promise<void> {
    const selection = new vscode.Range(position, position);
    await vscode.window.showTextDocument(vscode.Uri.file(file), { selection });
  }
}
