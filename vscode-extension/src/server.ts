/** The life of the language server: finding, starting, restarting and asking it. */
import * as path from "node:path";
import * as vscode from "vscode";
import {
  LanguageClient,
  type RequestParam,
  type RequestType,
  RevealOutputChannelOn,
  State,
} from "vscode-languageclient/node";
import { type Found, locateServer } from "./locate";
import type { Python } from "./python";

export type Status = { state: "starting" | "running" | "stopped" | "missing"; detail: string };

const STOPPED = "The server has stopped. Its log says why.";

export class Server {
  status: Status = { state: "starting", detail: "Looking for the server." };
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeStatus = this.changed.event;
  private client: LanguageClient | undefined;
  private found: Found | undefined;
  /** Starts and stops take turns, so that two servers never run at once. */
  private turn: Promise<void> = Promise.resolve();

  constructor(
    private readonly log: vscode.LogOutputChannel,
    private readonly python: Python,
  ) {}

  restart(): Promise<void> {
    return this.inTurn(async () => this.start(await this.locate()));
  }

  /** Restarts only if a new search has another outcome. */
  searchAgain(): Promise<void> {
    return this.inTurn(async () => {
      const found = await this.locate();
      if (JSON.stringify(found) !== JSON.stringify(this.found)) await this.start(found);
    });
  }

  dispose(): Promise<void> {
    return this.inTurn(() => this.stop());
  }

  async program(): Promise<string> {
    await this.turn;
    if (this.found && "server" in this.found) return this.found.server;
    throw new Error(this.status.detail);
  }

  async request<Params, Result>(
    type: RequestType<Params, Result, void>,
    params: RequestParam<Params>,
  ): Promise<Result> {
    await this.turn;
    if (!this.client || this.status.state === "stopped") throw new Error(this.status.detail);
    return this.client.sendRequest(type, params);
  }

  private inTurn(action: () => Promise<void>): Promise<void> {
    this.turn = this.turn.then(action).catch((error) => this.log.error(error));
    return this.turn;
  }

  private locate(): Promise<Found> {
    return locateServer({
      setting: settings().get("serverPath", "").trim(),
      folders: (vscode.workspace.workspaceFolders ?? []).map((folder) => folder.uri.fsPath),
      trusted: vscode.workspace.isTrusted,
      interpreter: () => this.python.interpreter(),
      searchPath: process.env.PATH ?? "",
    });
  }

  private async start(found: Found): Promise<void> {
    await this.stop();
    this.found = found;
    if ("problem" in found) {
      this.report("missing", found.problem);
      void offerSettings(found.problem);
      return;
    }
    this.log.info(`Starting ${found.server}`);
    const client = createClient(found.server, this.log);
    this.client = client;
    client.onDidChangeState(({ newState }) => {
      if (client !== this.client) return;
      if (newState === State.Running) this.report("running", found.server);
      else if (newState === State.Starting) this.report("starting", found.server);
      else this.report("stopped", STOPPED);
    });
    // Not awaited: a program that never answers must not hold up the next restart.
    // The client shows its own failures.
    client.start().catch(() => {});
  }

  private async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    // This fails for a server that is hung or still starting, which the client then kills.
    await client?.dispose().catch((error) => this.log.warn(String(error)));
  }

  private report(state: Status["state"], detail: string): void {
    this.status = { state, detail };
    this.changed.fire();
  }
}

function settings(): vscode.WorkspaceConfiguration {
  return vscode.workspace.getConfiguration("shapescript");
}

/** The client restarts a crashed server by itself, until the fifth crash in three minutes. */
function createClient(command: string, log: vscode.LogOutputChannel): LanguageClient {
  // Shims such as pyenv's let files in the working folder choose which program runs.
  const options = vscode.workspace.isTrusted ? {} : { cwd: path.dirname(command) };
  return new LanguageClient(
    "shapescript",
    "ShapeScript",
    { command, args: ["--stdio"], options },
    {
      documentSelector: ["file", "untitled"].map((scheme) => ({ scheme, language: "shapescript" })),
      initializationOptions: { inlayHints: settings().get("inlayHints") },
      outputChannel: log,
      revealOutputChannelOn: RevealOutputChannelOn.Never,
    },
  );
}

async function offerSettings(problem: string): Promise<void> {
  const choice = await vscode.window.showWarningMessage(problem, "Try Again", "Set the Path");
  if (choice === "Try Again") await vscode.commands.executeCommand("shapescript.restartServer");
  if (choice === "Set the Path") {
    await vscode.commands.executeCommand("workbench.action.openSettings", "shapescript.serverPath");
  }
}
