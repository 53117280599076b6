/** The search and the advice on Windows, macOS and Linux, against stand-ins for their disks. */
import { expect, test } from "@playwright/test";
import { environments, packageCommands, pythonCommand, typed } from "../../src/environments";
import {
  bundledServer,
  locateCommand,
  locateServer,
  placesSearched,
  type Search,
} from "../../src/locate";
import { type Machine, pathsOf } from "../../src/machine";

/** A Python gives its minor version. A program without one fails when it is started. */
type Program = { minor?: number; executable?: string; lacks?: string[]; isEnvironment?: boolean };

const HOMES = { win32: "C:\\Users\\Zoë K", darwin: "/Users/zoë k", linux: "/home/zoë k" };

function on(platform: keyof typeof HOMES, PATH: string, programs: Record<string, Program>) {
  const home = HOMES[platform];
  const folded = (name: string) => (platform === "linux" ? name : name.toLowerCase());
  const find = (file: string) =>
    Object.entries(programs).find(([name]) => folded(name) === folded(file))?.[1];
  const started: string[] = [];
  const machine: Machine = {
    platform,
    home,
    env: { PATH, LOCALAPPDATA: `${home}\\AppData\\Local`, ProgramFiles: "C:\\Program Files" },
    isProgram: (file) => !!find(file),
    realPath: (file) => file,
    namesIn(folder) {
      const { sep } = pathsOf(machine);
      const inside = Object.keys(programs).filter((name) => name.startsWith(folder + sep));
      return inside.map((name) => name.slice(folder.length + 1).split(sep)[0] ?? "");
    },
    async output(file, args) {
      started.push(file);
      const { minor, executable = file, lacks = [], isEnvironment = false } = find(file) ?? {};
      if (!minor) return undefined;
      const end = platform === "win32" ? "\r\n" : "\n";
      if (args.includes("-c")) return `[${JSON.stringify(executable)}, 3, ${minor}]${end}`;
      const missing = lacks.map((name) => ({ name, least: "1", installed: null }));
      return JSON.stringify({ missing, isEnvironment, hasPip: true, hasEnsurepip: true }) + end;
    },
  };
  const work = pathsOf(machine).join(home, "my work");
  const search = (changes: Partial<Search> = {}): Search => ({
    machine,
    serverPath: "",
    pythonPath: "",
    folders: [work],
    trusted: true,
    interpreter: async () => undefined,
    bundle: pathsOf(machine).join(home, "extension"),
    ...changes,
  });
  const advice = async () => {
    const python = (await environments(search())).at(-1);
    return python && packageCommands(machine, python, work).map((one) => typed(machine, one));
  };
  return { machine, search, started, advice };
}

const bundled = (python: string) => ({ kind: "bundled", python });

test.describe("on Windows", () => {
  const home = HOMES.win32;
  const scripts = `${home}\\my work\\.venv\\Scripts`;

  test("a server is in Scripts, ends in .exe, and has its command beside it", async () => {
    const [server, command] = [`${scripts}\\shapescript-lsp.exe`, `${scripts}\\shapescript.exe`];
    const { machine, search } = on("win32", "", { [server]: {}, [command]: {} });
    for (const serverPath of [
      "",
      ".venv/Scripts/shapescript-lsp",
      "~\\my work\\.venv\\Scripts\\shapescript-lsp",
    ]) {
      expect(await locateServer(search({ serverPath }))).toEqual({ kind: "installed", server });
    }
    expect(locateCommand(machine, server)).toBe(command);
    expect(bundledServer(machine, "C:\\ext")).toContain("C:\\ext\\serve.py");
  });

  test("conda's server is below the Python extension's interpreter", async () => {
    const server = "D:\\conda\\Scripts\\shapescript-lsp.exe";
    const { search } = on("win32", "", { [server]: {} });
    const interpreter = async () => "D:\\conda\\python.exe";
    expect(await locateServer(search({ interpreter }))).toEqual({ kind: "installed", server });
  });

  test("the Store's placeholder is passed over, and the launcher is followed", async () => {
    const { search } = on("win32", '"C:\\Apps";C:\\Windows', {
      "C:\\Apps\\python.exe": {},
      "C:\\Windows\\py.exe": { minor: 12, executable: "D:\\Py\\python.exe" },
    });
    expect(await locateServer(search())).toEqual(bundled("D:\\Py\\python.exe"));
  });

  test("the newest installed Python is found without PATH", async () => {
    const at = (name: string) => `${home}\\AppData\\Local\\Programs\\Python\\${name}\\python.exe`;
    const programs = { [at("Python39")]: { minor: 9 }, [at("Python313")]: { minor: 13 } };
    const { search, started } = on("win32", "", programs);
    expect(await locateServer(search())).toEqual(bundled(at("Python313")));
    expect(started).toEqual([at("Python313")]);
  });

  test("an untrusted folder's Python is not started, however it is spelled", async () => {
    const programs = { [`${scripts}\\python.exe`]: { minor: 12 } };
    const { search, started } = on("win32", scripts.toUpperCase(), programs);
    expect(await locateServer(search({ trusted: false }))).toMatchObject({ kind: "noPython" });
    expect(started).toEqual([]);
  });

  test("the commands are for PowerShell", async () => {
    const { machine, advice } = on("win32", "C:\\Py", {
      "C:\\Py\\python.exe": { minor: 12, lacks: ["torch"] },
      "C:\\Py\\winget.exe": {},
    });
    expect(await advice()).toEqual([
      `C:\\Py\\python.exe -m venv --system-site-packages '${home}\\my work\\.venv'`,
      `& '${scripts}\\python.exe' -m pip install torch`,
    ]);
    expect(pythonCommand(machine, [])?.[0]).toBe("winget");
  });
});

test.describe("on macOS", () => {
  test("Homebrew's Python is found off PATH, and Apple's is never started", async () => {
    const { search, started } = on("darwin", "/usr/bin:/bin", {
      "/usr/bin/python3": { minor: 9 },
      "/opt/homebrew/bin/python3.13": { minor: 13 },
    });
    expect(await locateServer(search())).toEqual(bundled("/opt/homebrew/bin/python3.13"));
    expect(started).not.toContain("/usr/bin/python3");
    expect(placesSearched(search())).toContain("/opt/homebrew/bin");
  });

  test("an untrusted folder's Python is not started, whatever its case", async () => {
    const folder = `${HOMES.darwin}/MY WORK/bin`;
    const { search, started } = on("darwin", folder, { [`${folder}/python3`]: { minor: 12 } });
    expect(await locateServer(search({ trusted: false }))).toMatchObject({ kind: "noPython" });
    expect(started).toEqual([]);
  });
});

test.describe("on Linux", () => {
  const venv = `${HOMES.linux}/my work/.venv/bin/python`;

  test("a Python is the setting's, else .venv's, else the interpreter, else on PATH", async () => {
    const programs: Record<string, Program> = {};
    const { search } = on("linux", "/usr/bin", programs);
    const interpreter = async () => "/conda/bin/python";
    for (const better of ["/usr/bin/python3.12", "/usr/bin/python3", "/conda/bin/python", venv]) {
      programs[better] = { minor: 12 };
      expect(await locateServer(search({ interpreter }))).toEqual(bundled(better));
    }
    const pythonPath = "python3.12";
    expect(await locateServer(search({ pythonPath }))).toEqual(bundled("/usr/bin/python3.12"));
  });

  test("an old Python is named, and a newer package is advised", async () => {
    const programs = { "/usr/bin/python3": { minor: 10 }, "/usr/bin/apt-get": {} };
    const { machine, search } = on("linux", "/usr/bin", programs);
    const tooOld = [{ path: "/usr/bin/python3", version: "3.10", isRecent: false }];
    expect(await locateServer(search())).toEqual({ kind: "noPython", tooOld });
    expect(pythonCommand(machine, tooOld)).toContain("python3.11");
    const found = await locateServer(search({ pythonPath: "python3" }));
    expect(found).toMatchObject({ kind: "wrongSetting", setting: "pythonPath" });
  });

  test("a run takes the first Python with PyTorch, and installs only what it lacks", async () => {
    const { advice } = on("linux", "/conda/bin:/usr/bin", {
      [venv]: { minor: 12, isEnvironment: true, lacks: ["torch"] },
      "/conda/bin/python": { minor: 12, isEnvironment: true, lacks: ["safetensors"] },
      "/usr/bin/python3": { minor: 12 },
    });
    expect(await advice()).toEqual(["/conda/bin/python -m pip install safetensors"]);
  });

  test("a new environment never replaces one that is there", async () => {
    const { advice } = on("linux", "/usr/bin", {
      [venv]: { minor: 9 },
      "/usr/bin/python3": { minor: 12, lacks: ["torch"] },
    });
    expect((await advice())?.[0]).toContain("my work/venv'");
  });
});
