/** Finds a project's own server, or a Python for the extension's. It knows nothing of VS Code. */
import { holds, inEnvironment, type Machine, pathsOf, program, searchPath } from "./machine";

const SERVER = "shapescript-lsp";
/** In a workspace folder. The last is for an installation that finds the others taken. */
export const ENVIRONMENTS = [".venv", "venv", ".venv-shapescript"];
const OLDEST_MINOR = 11;
// Unlike a shim's own path, `sys.executable` means one Python in every working folder.
const IDENTIFY = "import json, sys; print(json.dumps([sys.executable, *sys.version_info[:2]]))";

export interface Search {
  machine: Machine;
  /** The settings `shapescript.serverPath` and `shapescript.pythonPath`. */
  serverPath: string;
  pythonPath: string;
  folders: string[];
  trusted: boolean;
  /** The Python extension's interpreter. Asking is slow, so it waits until it is needed. */
  interpreter: () => Promise<string | undefined>;
  /** The folder of the extension's Python files. */
  bundle: string;
}

export type Setting = "serverPath" | "pythonPath";
export type Python = { path: string; version: string; isRecent: boolean };
export type Found =
  | { kind: "installed"; server: string }
  | { kind: "bundled"; python: string }
  | { kind: "wrongSetting"; setting: Setting; value: string }
  | { kind: "noPython"; tooOld: Python[] };

export async function locateServer(search: Search): Promise<Found> {
  if (search.serverPath) {
    const [server] = usable(search, named(search, search.serverPath));
    return server ? { kind: "installed", server } : wrongSetting(search, "serverPath");
  }
  const server =
    usable(search, inWorkspace(search, SERVER))[0] ??
    usable(search, besideInterpreter(search.machine, await interpreter(search)))[0] ??
    usable(search, named(search, SERVER))[0];
  return server ? { kind: "installed", server } : locatePython(search);
}

export async function locatePython(search: Search): Promise<Found> {
  if (search.pythonPath) {
    const [file] = usable(search, named(search, search.pythonPath));
    const python = file ? await identify(search, file) : undefined;
    if (!python?.isRecent) return wrongSetting(search, "pythonPath");
    return { kind: "bundled", python: python.path };
  }
  const tooOld: Python[] = [];
  for await (const python of pythons(search)) {
    if (python.isRecent) return { kind: "bundled", python: python.path };
    tooOld.push(python);
  }
  return { kind: "noPython", tooOld };
}

function wrongSetting(search: Search, setting: Setting): Found {
  return { kind: "wrongSetting", setting, value: search[setting] };
}

/** Every Python that starts, the most fitting first. */
export async function* pythons(search: Search): AsyncGenerator<Python> {
  const { machine } = search;
  const { basename, dirname } = pathsOf(machine);
  const places = [
    async () => (search.pythonPath ? named(search, search.pythonPath) : []),
    async () => inWorkspace(search, "python"),
    async () => [await interpreter(search)].filter((one) => one !== undefined),
    async () =>
      [...searchPath(machine), ...usualFolders(machine)].flatMap((f) => within(machine, f)),
  ];
  const seen = new Set<string>();
  // Links to one Python are different environments, unless they share a folder.
  const isNew = (file: string) => {
    const key = `${machine.realPath(dirname(file))} ${basename(machine.realPath(file))}`;
    return !seen.has(key) && seen.add(key);
  };
  const given = new Set<string>();
  for (const place of places) {
    for (const file of usable(search, await place()).filter(isNew)) {
      const python = await identify(search, file);
      if (python && !given.has(python.path) && given.add(python.path)) yield python;
    }
  }
}

export async function identify(search: Search, file: string): Promise<Python | undefined> {
  // Shims such as pyenv's let files in the working folder choose which program runs.
  const cwd = (search.trusted && search.folders[0]) || search.bundle;
  const printed = await search.machine.output(file, ["-I", "-S", "-c", IDENTIFY], cwd);
  const answer = /^\[".+", 3, \d+\]\s*$/m.exec(printed ?? "");
  if (!answer) return undefined;
  const [path, major, minor] = JSON.parse(answer[0]);
  if (!isAllowed(search, path)) return undefined;
  return { path, version: `${major}.${minor}`, isRecent: minor >= OLDEST_MINOR };
}

/** The places that `pythons` tries, in words. */
export function placesSearched(search: Search): string {
  const { basename, dirname } = pathsOf(search.machine);
  const usual = usualFolders(search.machine).map((folder) =>
    /^Python3/.test(basename(folder)) ? dirname(folder) : folder,
  );
  const own = search.trusted ? ["the folder's .venv", "the Python extension's interpreter"] : [];
  const set = search.pythonPath ? ["the setting shapescript.pythonPath"] : [];
  return [...set, ...own, "PATH", ...new Set(usual)].join(", ");
}

/** Whether the workspace has a server or a Python that only trust would let start. */
export function needsTrust(search: Search): boolean {
  const own = [SERVER, "python"].flatMap((name) => inWorkspace(search, name));
  return !search.trusted && own.some((file) => program(search.machine, file));
}

/** The `shapescript` command of the environment that `server` belongs to. */
export function locateCommand(machine: Machine, server: string): string | undefined {
  const { dirname, join } = pathsOf(machine);
  return [server, machine.realPath(server)]
    .map((file) => program(machine, join(dirname(file), "shapescript")))
    .find(Boolean);
}

/** How to start the extension's server, out of reach of the workspace's and Python's packages. */
export function bundledServer(machine: Machine, bundle: string): string[] {
  return ["-I", "-S", pathsOf(machine).join(bundle, "serve.py")];
}

function usable(search: Search, names: string[]): string[] {
  return names
    .map((name) => program(search.machine, name))
    .filter((file): file is string => file !== undefined && isAllowed(search, file));
}

function isAllowed({ machine, trusted, folders }: Search, file: string): boolean {
  return trusted || !folders.some((folder) => holds(machine, folder, file));
}

/** The files that a setting may mean. */
function named({ machine, folders }: Search, setting: string): string[] {
  const { basename, isAbsolute, join } = pathsOf(machine);
  const name = setting.replace(/^~(?=[\\/])/, () => machine.home);
  if (isAbsolute(name)) return [name];
  if (basename(name) === name) return searchPath(machine).map((folder) => join(folder, name));
  return folders.map((folder) => join(folder, name.replace(/^\$\{workspaceFolder\}/, "")));
}

function inWorkspace({ machine, folders }: Search, name: string): string[] {
  return folders.flatMap((folder) =>
    ENVIRONMENTS.map((one) => inEnvironment(machine, pathsOf(machine).join(folder, one), name)),
  );
}

/** The workspace can choose the interpreter, wherever that lies, so it needs trust. */
async function interpreter(search: Search): Promise<string | undefined> {
  const file = search.trusted ? await search.interpreter() : undefined;
  return file && pathsOf(search.machine).isAbsolute(file) ? file : undefined;
}

function besideInterpreter(machine: Machine, file: string | undefined): string[] {
  if (!file) return [];
  const { dirname, join } = pathsOf(machine);
  // On Windows, conda keeps python.exe one level above its scripts.
  return [join(dirname(file), SERVER), inEnvironment(machine, dirname(file), SERVER)];
}

/** Where installers put Python. An editor's PATH lacks them until the next login, or for good. */
function usualFolders(machine: Machine): string[] {
  const { join } = pathsOf(machine);
  const own = join(machine.home, ".local", "bin");
  if (machine.platform === "darwin") return [own, "/opt/homebrew/bin", "/usr/local/bin"];
  if (machine.platform !== "win32") return [own];
  const { LOCALAPPDATA: local, ProgramFiles: shared } = machine.env;
  const parents = [local && join(local, "Programs", "Python"), shared].filter((one) => !!one);
  const versions = (parent = "") =>
    newestFirst(machine.namesIn(parent), /^Python3\d+/).map((name) => join(parent, name));
  return [own, ...parents.flatMap(versions)];
}

function within(machine: Machine, folder: string): string[] {
  // Apple's is too old, and starting it may bring up an offer to install Xcode's tools.
  if (machine.platform === "darwin" && folder === "/usr/bin") return [];
  const versioned = newestFirst(machine.namesIn(folder), /^python3\.\d\d(\.exe)?$/);
  const plain = machine.platform === "win32" ? ["python", "py"] : ["python3", "python"];
  return [...plain, ...versioned].map((name) => pathsOf(machine).join(folder, name));
}

function newestFirst(names: string[], pattern: RegExp): string[] {
  return names
    .filter((name) => pattern.test(name))
    .sort((one, other) => other.localeCompare(one, "en", { numeric: true }));
}
