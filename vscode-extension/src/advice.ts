/** Tells the user why there is no server, with buttons that lead to one. */
import * as vscode from "vscode";
import { pythonCommand, typed } from "./environments";
import { type Found, placesSearched, type Search } from "./locate";
import { type Choices, offer, TRUST } from "./messages";
import { change, choosePython, chooseServer } from "./settings";
import { runInTerminal } from "./terminal";

const DOWNLOADS = vscode.Uri.parse("https://www.python.org/downloads/");

export interface Remedies {
  restart(): Promise<void>;
  useBundled(): Promise<void>;
  showLog(): void;
}

/** Why no server runs. If one was found, it has stopped. */
export function problem(found: Found, search: Search): string {
  const untrusted = search.trusted ? "" : " Programs in an untrusted folder are not started.";
  switch (found.kind) {
    case "installed":
      return `The ShapeScript server ${found.server} has stopped.`;
    case "bundled":
      return `The ShapeScript server, on ${found.python}, has stopped.`;
    case "wrongSetting": {
      const wanted = found.setting === "pythonPath" ? "Python 3.11 or later" : "a program";
      return `The setting shapescript.${found.setting} is ${found.value}, which is not ${wanted}.${untrusted}`;
    }
    case "noPython": {
      const old = found.tooOld.map(({ path, version }) => ` ${path} is ${version}.`).join("");
      return `ShapeScript needs Python 3.11 or later, and found none in: ${placesSearched(search)}.${old}${untrusted}`;
    }
  }
}

export function advise(found: Found, search: Search, remedies: Remedies): Promise<unknown> {
  const command = found.kind === "noPython" && pythonCommand(search.machine, found.tooOld);
  const how = command ? ` To install Python: ${typed(search.machine, command)}` : "";
  const python = { "Choose Python…": () => choosePython(search) };
  const trust = search.trusted ? {} : TRUST;
  const stopped = { Restart: remedies.restart, "Show Log": remedies.showLog };
  const choices = (): Choices => {
    switch (found.kind) {
      case "installed":
        return { ...stopped, "Use the Built-in Server": remedies.useBundled };
      case "bundled":
        return { ...stopped, ...python };
      case "wrongSetting":
        return {
          ...(found.setting === "pythonPath" ? python : { "Choose the Server…": chooseServer }),
          "Clear the Setting": () => change(found.setting),
          ...trust,
        };
      case "noPython":
        return {
          Install:
            command && (() => runInTerminal("Install Python", [command]).then(remedies.restart)),
          ...python,
          ...(search.trusted ? { Download: () => vscode.env.openExternal(DOWNLOADS) } : trust),
        };
    }
  };
  return offer(problem(found, search) + how, choices());
}
