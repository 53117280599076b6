/** The requests that shapescript-lsp adds to the Language Server Protocol. */
import { NotificationType, RequestType } from "vscode-languageclient/node";

export const generatedCode = new RequestType<
  { uri: string },
  { code: string | null; reason: string | null },
  void
>("shapescript/generatedCode");

export const explanation = new RequestType<{ code: string }, { markdown: string } | null, void>(
  "shapescript/explain",
);

export const models = new RequestType<{ uri: string }, { name: string; call: string }[], void>(
  "shapescript/models",
);

export interface Branch {
  label: string;
  parameters: string;
  memory: string;
  shape: string;
  open: boolean;
  children: Branch[];
}

export type Summary = { reason: null; total: string; tree: Branch } | { reason: string };

export const summary = new RequestType<{ uri: string; call: string }, Summary, void>(
  "shapescript/summary",
);

export interface Option {
  name: string;
  type: string;
  default: string | null;
  form: "word" | "list" | "flag";
}

export const options = new RequestType<{ uri: string }, Option[] | null, void>(
  "shapescript/options",
);

export const filesChanged = new NotificationType<object>("$/shapescript/filesChanged");

/** Those that the server names only to a client that says it has them. */
export const COMMANDS = ["shapescript.debugFile", "shapescript.rename", "shapescript.suggest"];
