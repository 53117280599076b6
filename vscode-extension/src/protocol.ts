/** The requests that shapescript-lsp adds to the Language Server Protocol. */
import { RequestType } from "vscode-languageclient/node";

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

export const summary = new RequestType<
  { uri: string; call: string },
  { text: string | null; reason: string | null },
  void
>("shapescript/summary");
