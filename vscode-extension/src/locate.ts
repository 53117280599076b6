/** Finds ShapeScript's programs on the disk. It runs nothing, and knows nothing of VS Code. */
import { accessSync, constants, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import * as path from "node:path";

const SERVER = "shapescript-lsp";
const WINDOWS = process.platform === "win32";
const SCRIPTS = WINDOWS ? "Scripts" : "bin";

export interface Search {
  /** The `shapescript.serverPath` setting. */
  setting: string;
  folders: string[];
  trusted: boolean;
  /** The Python extension's interpreter. Asking is slow, so it waits until it is needed. */
  interpreter: () => Promise<string | undefined>;
  searchPath: string;
}

export type Found = { server: string } | { problem: string };

export async function locateServer(search: Search): Promise<Found> {
  const allowed = (file: string) =>
    search.trusted || !search.folders.some((folder) => holds(folder, file));
  const firstAllowed = (files: string[]) => files.map(executable).find((f) => f && allowed(f));
  const onPath = (name: string) =>
    search.searchPath
      .split(path.delimiter)
      .filter((folder) => path.isAbsolute(folder))
      .map((folder) => path.join(folder, name));
  const restricted = search.trusted ? "" : " Programs in an untrusted workspace are not used.";

  if (search.setting) {
    const named = search.setting.replace(/^~(?=[\\/])/, homedir);
    const server = firstAllowed(
      path.basename(named) === named ? onPath(named) : resolve(named, search.folders),
    );
    const problem = `The setting shapescript.serverPath names no program that can be started: ${named}.`;
    return server ? { server } : { problem: problem + restricted };
  }
  const server =
    firstAllowed(search.folders.map((folder) => path.join(folder, ".venv", SCRIPTS, SERVER))) ??
    // The workspace can choose the interpreter, wherever that lies.
    firstAllowed(search.trusted ? besideInterpreter(await search.interpreter()) : []) ??
    firstAllowed(onPath(SERVER));
  const problem = `${SERVER} was not found. To install it, run "pip install ." in a checkout of ShapeScript.`;
  return server ? { server } : { problem: problem + restricted };
}

/** The `shapescript` command of the environment that `server` belongs to. */
export function locateCommand(server: string): string | undefined {
  return [server, realpathSync(server)]
    .map((file) => executable(path.join(path.dirname(file), "shapescript")))
    .find(Boolean);
}

function resolve(named: string, folders: string[]): string[] {
  if (path.isAbsolute(named)) return [named];
  return folders.map((folder) => path.join(folder, named.replace(/^\$\{workspaceFolder\}/, "")));
}

function besideInterpreter(interpreter: string | undefined): string[] {
  if (!interpreter || !path.isAbsolute(interpreter)) return [];
  const folder = path.dirname(interpreter);
  // On Windows, conda keeps python.exe one level above its scripts.
  return [path.join(folder, SERVER), path.join(folder, SCRIPTS, SERVER)];
}

function executable(name: string): string | undefined {
  const file = WINDOWS && !path.extname(name) ? `${name}.exe` : name;
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile() ? file : undefined;
  } catch {
    return undefined;
  }
}

/** Whether the folder contains the file, a link to it, or the target of a link. */
function holds(folder: string, file: string): boolean {
  const reachedThrough = path.join(real(path.dirname(file)), path.basename(file));
  return (
    contains(folder, file) || [reachedThrough, real(file)].some((f) => contains(real(folder), f))
  );
}

function real(file: string): string {
  try {
    return realpathSync(file);
  } catch {
    return file;
  }
}

function contains(folder: string, file: string): boolean {
  const relative = path.relative(folder, file);
  return relative.split(path.sep)[0] !== ".." && !path.isAbsolute(relative);
}
