// The commands that lead from a resource to a tab.
import * as vscode from "vscode";
import { working } from "./messages";
import type { Pages } from "./pages";
import { type ListedResource, copyFlags } from "./queries";
import { type Stack, run } from "./suture";
import { oneLine } from "./text";

export async function show(pages: Pages, stack: Stack, resource: ListedResource): Promise<void> {
  const flags = copyFlags(resource);
  const command = { words: ["state", "get", ...flags], operands: [resource.urn] };
  const { stdout } = await working(`Reading ${resource.name}`, run(stack, command));
  const page = pages.put(stack, `${oneLine(resource.name)}.json`, stdout, [resource.urn, ...flags].join(" "));
  await vscode.window.showTextDocument(page, { preserveFocus: true });
}

/** Pulumi writes `project:///FILE#LINE` or `…#LINE,COLUMN`, with FILE relative to the project and URL-encoded. */
export async function goToSource(stack: Stack, { name, sourcePosition }: ListedResource): Promise<void> {
  const [, path, line, column = "1"] = /^project:\/\/\/([^#]+)#(\d+)(?:,(\d+))?$/.exec(sourcePosition ?? "") ?? [];
  if (path === undefined) throw new Error(`The state does not say where the program makes ${name}.`);
  const file = vscode.Uri.joinPath(stack.folder, decodeURIComponent(path));
  try {
    await vscode.workspace.fs.stat(file);
  } catch {
    throw new Error(`${name} was made in ${file.fsPath}, which is not there.`);
  }
  const position = new vscode.Position(Math.max(0, Number(line) - 1), Math.max(0, Number(column) - 1));
  await vscode.window.showTextDocument(file, { selection: new vscode.Range(position, position) });
}
