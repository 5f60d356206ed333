// Joins the commands to the view. The manifest keeps all of this from running in an untrusted workspace.
import * as vscode from "vscode";
import { Edits } from "./edit";
import { compareVersions } from "./history";
import { announce, showFailure, working } from "./messages";
import type { Node } from "./nodes";
import { Pages } from "./pages";
import { Problems } from "./problems";
import type { ListedResource } from "./queries";
import { goToSource, show } from "./reads";
import { REPAIR_TASK, repair } from "./repair";
import { Server } from "./server";
import { Failure, type Project, type Stack, rememberPassphrase } from "./suture";
import { StacksView } from "./view";
import * as writes from "./writes";

/** It gets the row that was clicked, or nothing from the palette. */
type Handler = (node?: Node) => Promise<unknown>;

const server = new Server();

export function activate(context: vscode.ExtensionContext): void {
  const pages = new Pages();
  const view = new StacksView();
  const problems = new Problems(pages);
  const edits = new Edits(pages, () => view.refresh());
  const refresh = (): void => {
    view.refresh();
    void problems.refresh();
  };

  const onStack =
    (act: (stack: Stack) => Promise<void>): Handler =>
    async (node) => {
      const stack = (await view.stackOf(node))?.stack;
      if (stack) await askingForPassphrase(stack, () => act(stack));
    };
  const onResource =
    (act: (stack: Stack, resource: ListedResource) => Promise<void>): Handler =>
    async (node) => {
      const chosen = await view.resourceOf(node);
      if (chosen) await askingForPassphrase(chosen.owner.stack, () => act(chosen.owner.stack, chosen.resource));
    };
  // A refusal too may mean that the view is out of date.
  const thenRefresh =
    (handler: Handler): Handler =>
    (node) =>
      handler(node).finally(refresh);

  const handlers: Record<string, Handler> = {
    find: async (node) => {
      const chosen = await view.resourceOf(node);
      if (chosen) await view.reveal(chosen);
    },
    setPassphrase: thenRefresh(async () => {
      const chosen = await view.projectOf();
      if (chosen) await askForPassphrase(chosen.project);
    }),
    verify: onStack(async (stack) => {
      const found = await working(`Verifying ${stack.name}`, problems.verify(stack));
      if (found > 0) await vscode.commands.executeCommand("workbench.actions.view.problems");
      else announce(`${stack.name} is valid.`);
    }),
    repair: onStack(repair),
    history: onStack((stack) => compareVersions(pages, stack)),
    undo: thenRefresh(onStack((stack) => writes.undo(pages, stack))),
    resume: thenRefresh(onStack((stack) => edits.run(stack, { words: ["state", "edit", "--resume"] }))),
    show: onResource((stack, resource) => show(pages, stack, resource)),
    goToSource: onResource(goToSource),
    edit: thenRefresh(onResource((stack, { urn }) => edits.run(stack, { words: ["state", "edit"], operands: [urn] }))),
  };
  for (const name of ["rename", "protect", "unprotect", "move", "forget"] as const) {
    handlers[name] = thenRefresh(onResource((stack, resource) => writes[name](pages, stack, resource)));
  }

  context.subscriptions.push(
    pages,
    view,
    problems,
    ...Object.entries(handlers).map(([name, handler]) =>
      vscode.commands.registerCommand(`suture.${name}`, (node?: Node) => handler(node).catch(showFailure)),
    ),
    vscode.commands.registerCommand("suture.refresh", refresh),
    vscode.commands.registerCommand("suture.review", (uri?: vscode.Uri) => edits.review(uri)),
    vscode.commands.registerCommand("suture.explain", (error: unknown) => showFailure(error)),
    vscode.workspace.onDidOpenTextDocument((document) => server.serve(document)),
    vscode.workspace.onDidChangeWorkspaceFolders(refresh),
    vscode.workspace.onDidChangeConfiguration(async (change) => {
      if (!change.affectsConfiguration("suture")) return;
      refresh();
      await server.restart();
    }),
    vscode.tasks.onDidEndTask(({ execution }) => {
      if (execution.task.definition.type === REPAIR_TASK) refresh();
    }),
  );
  for (const document of vscode.workspace.textDocuments) server.serve(document);
}

export function deactivate(): Promise<void> {
  return server.stop();
}

async function askForPassphrase(project: Project): Promise<boolean> {
  const passphrase = await vscode.window.showInputBox({
    title: "The passphrase of the stack's secrets",
    prompt: "It is kept in memory until this window closes.",
    password: true,
    ignoreFocusOut: true,
  });
  if (passphrase !== undefined) rememberPassphrase(project, passphrase);
  return passphrase !== undefined;
}

/** A window seldom has the variables of a shell, so a failure for want of the passphrase offers to take it. */
async function askingForPassphrase(project: Project, act: () => Promise<void>): Promise<void> {
  try {
    await act();
  } catch (error) {
    if (!(error instanceof Failure && (error.code === "no-passphrase" || error.code === "wrong-passphrase")))
      throw error;
    if ((await showFailure(error, "Enter Passphrase…")) && (await askForPassphrase(project))) {
      announce("The passphrase is set. Run the command again.");
    }
  }
}
