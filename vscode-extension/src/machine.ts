/** All that a search needs to know of the computer, so that tests can stand in for another. */
import { execFile } from "node:child_process";
import { accessSync, constants, lstatSync, readdirSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import * as path from "node:path";

const PATIENCE_MS = 20_000;

export interface Machine {
  platform: NodeJS.Platform;
  home: string;
  env: Record<string, string | undefined>;
  isProgram(file: string): boolean;
  /** With links followed, or as it is if there is no such file. */
  realPath(file: string): string;
  namesIn(folder: string): string[];
  /** What the program prints, or nothing if it fails. */
  output(program: string, args: string[], cwd: string): Promise<string | undefined>;
}

export const thisMachine: Machine = {
  platform: process.platform,
  home: homedir(),
  env: process.env,
  isProgram: (file) =>
    orElse(false, () => {
      // A program from the Microsoft Store is a link that cannot be followed.
      if (process.platform === "win32") return !lstatSync(file).isDirectory();
      accessSync(file, constants.X_OK);
      return statSync(file).isFile();
    }),
  realPath: (file) => orElse(file, () => realpathSync(file)),
  namesIn: (folder) => orElse([], () => readdirSync(folder)),
  output: (program, args, cwd) =>
    new Promise<string>((resolve, reject) => {
      const options = { cwd, timeout: PATIENCE_MS, windowsHide: true };
      execFile(program, args, options, (error, text) => (error ? reject(error) : resolve(text)));
    }).catch(() => undefined),
};

function orElse<T>(fallback: T, attempt: () => T): T {
  try {
    return attempt();
  } catch {
    return fallback;
  }
}

export function pathsOf(machine: Machine): path.PlatformPath {
  return machine.platform === "win32" ? path.win32 : path.posix;
}

/** The program's file, which on Windows has an ending. */
export function program(machine: Machine, name: string): string | undefined {
  const file = machine.platform === "win32" && !/\.exe$/i.test(name) ? `${name}.exe` : name;
  return machine.isProgram(file) ? file : undefined;
}

/** The folders of PATH, less those that depend on the working folder. */
export function searchPath(machine: Machine): string[] {
  const { delimiter, isAbsolute } = pathsOf(machine);
  const folders = (machine.env.PATH ?? "").split(delimiter);
  return folders.map((folder) => folder.replace(/^"(.*)"$/, "$1")).filter(isAbsolute);
}

export function isOnPath(machine: Machine, name: string): boolean {
  return searchPath(machine).some((one) => program(machine, pathsOf(machine).join(one, name)));
}

/** Where a virtual environment keeps the program of that name. */
export function inEnvironment(machine: Machine, environment: string, name: string): string {
  return pathsOf(machine).join(environment, machine.platform === "win32" ? "Scripts" : "bin", name);
}

/** Whether the folder contains the file, a link to it, or the target of a link. */
export function holds(machine: Machine, folder: string, file: string): boolean {
  const { basename, dirname, isAbsolute, join, relative, sep } = pathsOf(machine);
  // macOS ignores case, as Windows does, but its `relative` does not.
  const folded = (name: string) => (machine.platform === "darwin" ? name.toLowerCase() : name);
  const contains = (outer: string, inner: string) => {
    const way = relative(folded(outer), folded(inner));
    return way.split(sep)[0] !== ".." && !isAbsolute(way);
  };
  const reachedThrough = join(machine.realPath(dirname(file)), basename(file));
  return (
    contains(folder, file) ||
    [reachedThrough, machine.realPath(file)].some((one) => contains(machine.realPath(folder), one))
  );
}
