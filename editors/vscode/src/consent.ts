// Shows a dry run, and asks whether to write it.
import { randomUUID } from "node:crypto";
import * as vscode from "vscode";
import { type Pages, tabsOf } from "./pages";
import type { Stack } from "./suture";
import { inert, oneLine } from "./text";

/** A dialog does not scroll, so a preview with more lines than this opens in a tab. */
const DIALOG_LINES = 24;
const DIALOG_COLUMNS = 70;

const WRITE = "Write";

export async function consents(pages: Pages, stack: Stack, question: string, preview: string): Promise<boolean> {
  const detail = preview.trim();
  const lines = detail.split("\n").reduce((sum, line) => sum + Math.ceil((line.length + 1) / DIALOG_COLUMNS), 0);
  if (lines <= DIALOG_LINES) {
    return (await vscode.window.showWarningMessage(oneLine(question), { modal: true, detail }, WRITE)) === WRITE;
  }
  // The question covers the first lines, where the losses would be.
  const page = pages.put(stack, "dry run.txt", "\n".repeat(4) + detail, randomUUID());
  await vscode.window.showTextDocument(page, { preview: false });
  const answer = await vscode.window.showQuickPick(["Cancel", WRITE], {
    title: inert(question),
    placeHolder: "The dry run is in the tab below.",
    ignoreFocusOut: true,
  });
  await vscode.window.tabGroups.close(tabsOf(page));
  return answer === WRITE;
}
