/** The little that is needed from Microsoft's Python extension, which may not be installed. */
import * as vscode from "vscode";

interface PythonApi {
  environments: {
    getActiveEnvironmentPath(resource?: vscode.Uri): { path: string };
    resolveEnvironment(path: {
      path: string;
    }): Promise<{ executable: { uri?: vscode.Uri } } | undefined>;
    onDidChangeActiveEnvironmentPath: vscode.Event<unknown>;
  };
}

export class PythonExtension implements vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeInterpreter = this.changed.event;
  private listener: vscode.Disposable | undefined;

  constructor(private readonly log: vscode.LogOutputChannel) {}

  async interpreter(folder: string | undefined): Promise<string | undefined> {
    try {
      const api = await vscode.extensions.getExtension<PythonApi>("ms-python.python")?.activate();
      if (!api) return undefined;
      const { environments } = api;
      this.listener ??= environments.onDidChangeActiveEnvironmentPath(() => this.changed.fire());
      const active = environments.getActiveEnvironmentPath(
        folder ? vscode.Uri.file(folder) : undefined,
      );
      return (await environments.resolveEnvironment(active))?.executable.uri?.fsPath;
    } catch (error) {
      this.log.warn(`The Python extension gave no interpreter: ${error}`);
      return undefined;
    }
  }

  dispose(): void {
    this.listener?.dispose();
    this.changed.dispose();
  }
}
