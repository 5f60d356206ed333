// Progress, results and failures.
import * as vscode from "vscode";
import { Failure, MissingBinary } from "./suture";
import { inert } from "./text";

export function working<T>(title: string, work: Promise<T>): Thenable<T> {
  return vscode.window.withProgress({ location: vscode.ProgressLocation.Window, title: inert(title) }, () => work);
}

/** Shows all lines of a result as one notification. */
export function announce(result: string): void {
  const lines = result.trim().split(/\s*\n\s*/);
  void vscode.window.showInformationMessage(inert(lines.join(" · ")));
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The first line of suture's error, and all else that it said. */
export function partsOf(error: unknown): { headline: string; detail: string } {
  const lines = messageOf(error).split("\n");
  const at = Math.max(
    0,
    lines.findIndex((line) => line.startsWith("error: ")),
  );
  const [headline = ""] = lines.splice(at, 1);
  return { headline: headline.replace(/^error: /, ""), detail: lines.join("\n").trim() };
}

/** Returns the button that was pressed. A dialog, unlike a notification, keeps the lines and makes no links. */
export async function showFailure(error: unknown, ...buttons: string[]): Promise<string | undefined> {
  if (error instanceof Failure) {
    const { headline, detail } = partsOf(error);
    return vscode.window.showErrorMessage(headline, { modal: true, detail }, ...buttons);
  }
  const offer = error instanceof MissingBinary ? ["Open Settings"] : [];
  if (await vscode.window.showErrorMessage(inert(messageOf(error)), ...offer)) {
    await vscode.commands.executeCommand("workbench.action.openSettings", "suture.path");
  }
  return undefined;
}
