/** The life of the language server: finding, starting, restarting and asking it. */
import * as vscode from "vscode";
import {
  CloseAction,
  ErrorAction,
  ErrorCodes,
  LanguageClient,
  type RequestParam,
  type RequestType,
} from "vscode-languageclient/node";
import { advise, problem } from "./advice";
import { bundledServer, type Found, locatePython, locateServer, needsTrust } from "./locate";
import { complain, suggestTrust } from "./messages";
import * as protocol from "./protocol";
import { type Searches, settings } from "./settings";

const MOST_CRASHES = 3;
const CRASHES_FORGOTTEN_MS = 3 * 60_000;

export type Status = { state: "starting" | "running" | "stopped" | "missing"; detail: string };

/** Thrown by a request while there is no server. */
export class ServerDown extends Error {}

export class Server {
  status: Status = { state: "starting", detail: "Looking for the server." };
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeStatus = this.changed.event;
  private readonly filesChanged = new vscode.EventEmitter<void>();
  readonly onDidChangeFiles = this.filesChanged.event;
  private client: LanguageClient | undefined;
  private found: Found | undefined;
  /** Set when the user gives up on a project's own server. */
  private prefersBundled = false;
  private crashes: number[] = [];
  /** Starts and stops take turns, so that two servers never run at once. */
  private turn: Promise<void> = Promise.resolve();

  constructor(
    private readonly log: vscode.LogOutputChannel,
    private readonly search: Searches,
  ) {}

  get isDown(): boolean {
    return this.status.state === "stopped" || this.status.state === "missing";
  }

  restart(prefersBundled = false): Promise<void> {
    return this.inTurn(async () => {
      this.prefersBundled = prefersBundled;
      await this.start(await this.locate());
    });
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

  /** The server's program, unless it is the extension's own. */
  async installed(): Promise<string | undefined> {
    await this.turn;
    return this.found?.kind === "installed" ? this.found.server : undefined;
  }

  /** Says why the server is down, and offers ways out. */
  advise(): void {
    if (!this.found) return;
    advise(this.found, this.search(), {
      restart: () => this.restart(),
      useBundled: () => this.restart(true),
      showLog: () => this.log.show(true),
    }).catch(complain);
  }

  async request<Params, Result>(
    type: RequestType<Params, Result, void>,
    params: RequestParam<Params>,
  ): Promise<Result> {
    await this.turn;
    if (!this.client) throw new ServerDown(this.status.detail);
    return this.client.sendRequest(type, params).catch((error) => {
      if (error.code !== ErrorCodes.MethodNotFound) throw error;
      throw new Error(`${this.status.detail} is older than this extension. Install it again.`);
    });
  }

  private inTurn(action: () => Promise<void>): Promise<void> {
    this.turn = this.turn.then(action).catch((error) => this.log.error(error));
    return this.turn;
  }

  private locate(): Promise<Found> {
    return (this.prefersBundled ? locatePython : locateServer)(this.search());
  }

  private async start(found: Found): Promise<void> {
    await this.stop();
    if (found !== this.found) this.crashes = [];
    this.found = found;
    const search = this.search();
    if (found.kind !== "installed" && found.kind !== "bundled")
      return this.giveUp("missing", found);
    const [command, args, detail] =
      found.kind === "installed"
        ? [found.server, ["--stdio"], found.server]
        : [
            found.python,
            bundledServer(search.machine, search.bundle),
            `The built-in server, on ${found.python}`,
          ];
    this.log.info(`Starting: ${detail}`);
    this.report("starting", detail);
    // Shims such as pyenv's let files in the working folder choose which program runs.
    const options = search.trusted ? {} : { cwd: search.bundle };
    const ended = () => void this.inTurn(() => this.recover(client, found));
    const client: LanguageClient = new QuietClient({ command, args, options }, this.log, ended);
    this.client = client;
    client.onNotification(protocol.filesChanged, () => this.filesChanged.fire());
    // Not awaited: a program that never answers must not hold up the next restart.
    client.start().then(() => client === this.client && this.report("running", detail), ended);
    if (needsTrust(search)) void suggestTrust();
  }

  /** A server that has worked is started again, unless it keeps crashing. */
  private async recover(client: LanguageClient, found: Found): Promise<void> {
    if (client !== this.client) return;
    const now = Date.now();
    this.crashes = [...this.crashes.filter((time) => now - time < CRASHES_FORGOTTEN_MS), now];
    const hasWorked = this.status.state === "running" || this.crashes.length > 1;
    if (hasWorked && this.crashes.length < MOST_CRASHES) return this.start(found);
    await this.stop();
    this.giveUp("stopped", found);
  }

  private giveUp(state: "missing" | "stopped", found: Found): void {
    this.report(state, problem(found, this.search()));
    this.log.warn(this.status.detail);
    this.advise();
  }

  private async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    // This fails for a server that is hung or still starting, which the client then kills.
    await client?.dispose().catch((error) => this.log.debug(String(error)));
  }

  private report(state: Status["state"], detail: string): void {
    this.status = { state, detail };
    this.changed.fire();
  }
}

/** Only logs its failures: the library's own messages would offer nothing to do about them. */
class QuietClient extends LanguageClient {
  constructor(
    executable: { command: string; args: string[]; options: { cwd?: string } },
    log: vscode.LogOutputChannel,
    ended: () => void,
  ) {
    super("shapescript", "ShapeScript", executable, {
      documentSelector: ["file", "untitled"].map((scheme) => ({ scheme, language: "shapescript" })),
      initializationOptions: {
        inlayHints: settings().get("inlayHints"),
        commands: protocol.COMMANDS,
      },
      outputChannel: log,
      initializationFailedHandler: () => false,
      errorHandler: {
        error: () => ({ action: ErrorAction.Continue }),
        closed: () => {
          ended();
          return { action: CloseAction.DoNotRestart };
        },
      },
    });
  }

  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}
