/** The launch configuration `shapescript`, and the adapter that serves it. */
import * as vscode from "vscode";
import { workingFolder } from "./run";
import { environmentWith, type Runtime, type Runtimes } from "./runtime";

const TYPE = "shapescript";

export function registerDebugger(runtimes: Runtimes, fail: (error: Error) => void) {
  /** Found while a launch can still be called off quietly, and used just after. */
  let runtime: Runtime | undefined;
  return vscode.Disposable.from(
    vscode.debug.registerDebugConfigurationProvider(TYPE, {
      // F5 with no launch.json gives an empty configuration.
      resolveDebugConfiguration(_, configuration) {
        if (configuration.request) return configuration;
        const command = configuration.noDebug ? "runFile" : "debugFile";
        void vscode.commands.executeCommand(`shapescript.${command}`);
        return undefined;
      },
      async resolveDebugConfigurationWithSubstitutedVariables(folder, configuration) {
        const { program, python } = configuration;
        if (!program) return configuration;
        configuration.cwd ??= folder?.uri.fsPath ?? workingFolder(vscode.Uri.file(program));
        // It would complain that its compiled part is not in the bundle.
        configuration.env = { PYDEVD_LOAD_NATIVE_LIB: "0", ...configuration.env };
        runtime = python
          ? runtimes.bundled(python)
          : await runtimes.find(configuration.cwd).catch((error) => void fail(error));
        return runtime && configuration;
      },
    }),
    vscode.debug.registerDebugAdapterDescriptorFactory(TYPE, {
      createDebugAdapterDescriptor() {
        if (!runtime) throw new Error("The launch configuration names no program.");
        const [program, ...args] = runtime.command;
        const env = environmentWith([...runtime.libraries, runtimes.library("debug")]);
        return new vscode.DebugAdapterExecutable(program, [...args, "debug-adapter"], { env });
      },
    }),
  );
}
