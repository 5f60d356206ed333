// `state repair` asks many questions, and is best at that on a terminal.
import * as vscode from "vscode";
import { type Stack, binary, configuredVariables } from "./suture";

export const REPAIR_TASK = "suture";

/** A task runs without a shell, and its terminal stays open when it ends. */
export async function repair(stack: Stack): Promise<void> {
  // With PULUMI_OPTION_YES in the terminal's environment, it would write without asking.
  const words = ["state", "repair", `--stack=${stack.name}`, "--yes=false"];
  const process = new vscode.ProcessExecution(binary(), words, {
    cwd: stack.folder.fsPath,
    env: configuredVariables(stack),
  });
  const scope = vscode.workspace.getWorkspaceFolder(stack.folder) ?? vscode.TaskScope.Workspace;
  const definition = { type: REPAIR_TASK, folder: stack.folder.fsPath, stack: stack.name };
  const task = new vscode.Task(definition, scope, `repair ${stack.name}`, "suture", process, []);
  task.presentationOptions = { focus: true, clear: true };
  await vscode.tasks.executeTask(task);
}
