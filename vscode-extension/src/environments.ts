/** What running a program needs of a Python, and the commands that install what is missing. */
import { ENVIRONMENTS, type Python, pythons, type Search } from "./locate";
import { inEnvironment, isOnPath, type Machine, pathsOf } from "./machine";

export type Command = [program: string, ...args: string[]];
export type Missing = { name: string; least: string; installed: string | null };

/** A Python, and what `probe.py` says of it. */
export interface Environment extends Python {
  missing: Missing[];
  /** Whether it is a virtual or conda environment. A system's own Python refuses pip. */
  isEnvironment: boolean;
  hasPip: boolean;
  hasEnsurepip: boolean;
}

/** The recent Pythons, up to the first that has PyTorch. */
export async function environments(search: Search): Promise<Environment[]> {
  const { machine, bundle } = search;
  const probe = pathsOf(machine).join(bundle, "probe.py");
  const found: Environment[] = [];
  for await (const python of pythons(search)) {
    const printed = python.isRecent && (await machine.output(python.path, ["-P", probe], bundle));
    const report = /^\{"missing".*/m.exec(printed || "");
    if (!report) continue;
    const environment: Environment = { ...python, ...JSON.parse(report[0]) };
    found.push(environment);
    if (hasTorch(environment)) break;
  }
  return found;
}

export function hasTorch(environment: Environment): boolean {
  return !environment.missing.some(({ name }) => name === "torch");
}

export function inWords(missing: Missing[]): string {
  const one = ({ name, least, installed }: Missing) =>
    installed ? `${name} ${least} or later (it has ${installed})` : name;
  return missing.map(one).join(", ");
}

/** Installs into the environment, or for a system's Python into a new `.venv` in `folder`. */
export function packageCommands(machine: Machine, python: Environment, folder: string): Command[] {
  const wanted = python.missing.map(({ name, least, installed }) =>
    installed ? `${name}>=${least}` : name,
  );
  const free = ENVIRONMENTS.find((name) => !machine.namesIn(folder).includes(name));
  const venv = pathsOf(machine).join(folder, free ?? ENVIRONMENTS.at(-1) ?? "");
  const ending = machine.platform === "win32" ? ".exe" : "";
  const target = python.isEnvironment
    ? python.path
    : inEnvironment(machine, venv, `python${ending}`);
  const install: Command = [target, "-m", "pip", "install", ...wanted];
  if (python.isEnvironment && python.hasPip) return [install];
  // Debian and Ubuntu leave it out of Python.
  const system: Command[] = python.hasEnsurepip
    ? []
    : [["sudo", "apt-get", "install", `python${python.version}-venv`]];
  // The new environment borrows what the system's Python has, so only what that lacks is fetched.
  const prepare: Command = python.isEnvironment
    ? [target, "-m", "ensurepip"]
    : [python.path, "-m", "venv", "--system-site-packages", venv];
  return [...system, prepare, install];
}

/** The command that installs a recent Python, if this machine has a package manager with one. */
export function pythonCommand(machine: Machine, tooOld: Python[]): Command | undefined {
  // Where the distribution's own is too old, a newer one has a package of another name.
  const apt = tooOld.some(({ path }) => path.startsWith("/usr/bin/")) ? "python3.11" : "python3";
  const commands: Command[] = [
    ["uv", "python", "install", "3.13"],
    ["winget", "install", "--exact", "--id", "Python.Python.3.13"],
    ["brew", "install", "python@3.13"],
    ["sudo", "apt-get", "install", apt, `${apt}-venv`],
    ["sudo", "dnf", "install", "python3.12"],
    ["sudo", "pacman", "-S", "python"],
  ];
  return commands.find(([first, second = ""]) =>
    isOnPath(machine, first === "sudo" ? second : first),
  );
}

/** As one would type it: into PowerShell on Windows, and elsewhere into a POSIX shell. */
export function typed(machine: Machine, command: string[]): string {
  const isWindows = machine.platform === "win32";
  const plain = isWindows ? /^[\w:\\/.=-]+$/ : /^[\w@:/.,=+-]+$/;
  const quoted = (word: string) =>
    isWindows ? word.replace(/['‘’]/g, "$&$&") : word.replaceAll("'", "'\\''");
  const line = command.map((word) => (plain.test(word) ? word : `'${quoted(word)}'`)).join(" ");
  return isWindows && line.startsWith("'") ? `& ${line}` : line;
}
