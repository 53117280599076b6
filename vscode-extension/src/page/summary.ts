/** Draws a summary as a tree that folds. The model's names reach the page only as text. */
import type { Branch, Summary } from "../protocol";

export type Subject = { uri: string; call: string };
export type Update = { subject: Subject; summary: Summary };

/** VS Code keeps this while the tab is hidden, and through a reload. */
interface State {
  subject?: Subject;
  lastGood?: { total: string; tree: Branch };
  /** For each branch that the user has folded or unfolded, by its path, whether it is open. */
  open: Record<string, boolean>;
}

declare function acquireVsCodeApi(): {
  getState(): State | undefined;
  setState(state: State): void;
  postMessage(message: string): void;
};

const host = acquireVsCodeApi();
const state = host.getState() ?? { open: {} };

function element(tag: string, style: string, ...parts: (Node | string)[]): HTMLElement {
  const made = document.createElement(tag);
  made.className = style;
  made.append(...parts);
  return made;
}

function row(tag: string, cells: Omit<Branch, "open" | "children">, depth: number): HTMLElement {
  const shape = element("span", "shape", cells.shape);
  const layer = element("span", "layer", element("span", "label", cells.label), " ", shape);
  layer.style.setProperty("--depth", String(depth));
  const figures = [cells.parameters, cells.memory].map((text) => element("span", "figure", text));
  return element(tag, "row", ...figures, layer);
}

function branch(shown: Branch, above: string, depth: number): HTMLElement {
  if (shown.children.length === 0) return row("div", shown, depth);
  // By name alone, so that a change of sizes folds nothing.
  const path = `${above}/${shown.label.split(/[:(]/)[0]}`;
  const heading = row("summary", shown, depth);
  const details = document.createElement("details");
  details.append(heading, ...shown.children.map((child) => branch(child, path, depth + 1)));
  details.open = state.open[path] ?? (shown.open || depth === 0);
  heading.addEventListener("click", () => {
    state.open[path] = !details.open;
    host.setState(state);
  });
  return details;
}

function draw(reason: string | null): void {
  const { lastGood } = state;
  const notice = `${lastGood ? "Out of date" : "Not available"}: ${reason}`;
  const top = element("header", "", ...(reason ? [element("p", "notice", notice)] : []));
  document.body.replaceChildren(top);
  if (!lastGood) return;
  const { total, tree } = lastGood;
  const titles = { parameters: "parameters", memory: "memory", label: "layer", shape: "" };
  top.append(element("h1", "", total), row("div", titles, 0));
  document.body.append(element("main", reason ? "stale" : "", branch(tree, "", 0)));
  // The whole model's count is the longest.
  const width = Math.max(tree.parameters.length, titles.parameters.length);
  document.body.style.setProperty("--count", `${width}ch`);
}

window.addEventListener("message", ({ data: { subject, summary } }: MessageEvent<Update>) => {
  state.subject = subject;
  if (summary.reason === null) state.lastGood = { total: summary.total, tree: summary.tree };
  host.setState(state);
  draw(summary.reason);
});
host.postMessage("loaded");
