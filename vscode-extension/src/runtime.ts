/** Finds how to start `shapescript`, and helps to install what a run needs. */
import * as path from "node:path";
import * as vscode from "vscode";
import {
  type Command,
  type Environment,
  environments,
  hasTorch,
  inWords,
  packageCommands,
  typed,
} from "./environments";
import { locateCommand, placesSearched, type Search } from "./locate";
import { offer } from "./messages";
import type { Server } from "./server";
import { choosePython, type Searches } from "./settings";
import { runInTerminal } from "./terminal";

/** `libraries` go before the Python's own packages. */
export type Runtime = { command: Command; libraries: string[] };

export class Runtimes {
  /** The Pythons that the user runs without safetensors. */
  private readonly excused = new Set<string>();

  constructor(
    private readonly server: Server,
    private readonly search: Searches,
  ) {}

  /** The project's own, or else the extension's. Nothing if the user gives up. */
  async find(folder: string): Promise<Runtime | undefined> {
    const search = this.search(folder);
    const installed = await this.server.installed();
    const own = installed && locateCommand(search.machine, installed);
    if (own) return { command: [own], libraries: [] };
    const found = await environments(search);
    const best = found.find(hasTorch) ?? found[0];
    if (!best) throw new Error(`No Python 3.11 or later starts in: ${placesSearched(search)}.`);
    if (best.missing.length === 0 || (this.excused.has(best.path) && runsWithout(best))) {
      return this.bundled(best.path);
    }
    return (await this.advise(search, folder, found, best)) ? this.find(folder) : undefined;
  }

  /** `-P` keeps the workspace's modules from taking the place of ShapeScript's or Python's. */
  bundled(python: string): Runtime {
    return { command: [python, "-P", "-m", "shapescript"], libraries: [this.library("run")] };
  }

  library(name: "run" | "debug"): string {
    return path.join(this.search().bundle, name);
  }

  /** Resolves to something true if it is worth looking again. */
  private advise(search: Search, folder: string, found: Environment[], best: Environment) {
    const commands = packageCommands(search.machine, best, folder);
    const lines = commands.map((command) => typed(search.machine, command)).join("\n");
    const detail = [
      `Looked in: ${placesSearched(search)}.`,
      found.map((one) => `${one.path} lacks ${inWords(one.missing)}.`).join("\n"),
      ...(runsWithout(best) ? ["Without safetensors, save and load fail."] : []),
      `Install runs:\n${lines}`,
    ];
    return offer(
      `Running a program needs ${best.missing.map(({ name }) => name).join(", ")}.`,
      {
        // From a folder with no modules, since `-m` would import the workspace's.
        Install: () => runInTerminal("Install packages", commands, { cwd: search.bundle }),
        "Run Without It": runsWithout(best) && (() => this.excused.add(best.path)),
        "Choose Python…": () => choosePython(search, true),
        "Copy Command": () => vscode.env.clipboard.writeText(lines),
      },
      detail.join("\n\n"),
    );
  }
}

function runsWithout({ missing }: Environment): boolean {
  return missing.every(({ name }) => name === "safetensors");
}

export function environmentWith(libraries: string[]): Record<string, string> {
  if (libraries.length === 0) return {};
  return {
    PYTHONPATH: [...libraries, process.env.PYTHONPATH].filter(Boolean).join(path.delimiter),
  };
}
