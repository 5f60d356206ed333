// Read-only tabs whose text is kept in memory alone.
import * as vscode from "vscode";
import type { Stack } from "./suture";

const SCHEME = "suture";

export class Pages implements vscode.TextDocumentContentProvider, vscode.Disposable {
  private readonly texts = new Map<string, string>();
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  private readonly registration: vscode.Disposable;
  readonly onDidChange = this.changed.event;

  constructor() {
    this.registration = vscode.workspace.registerTextDocumentContentProvider(SCHEME, this);
  }

  provideTextDocumentContent(uri: vscode.Uri): string {
    return this.texts.get(uri.toString()) ?? "";
  }

  /** The ending of `title` chooses the colours. `key` tells pages with one title apart. */
  put(stack: Stack, title: string, text: string, key = ""): vscode.Uri {
    const path = `/${stack.name}/${title.replace(/[/\\]/g, "_")}`;
    const uri = vscode.Uri.from({ scheme: SCHEME, path, query: stack.folder.path, fragment: key });
    this.texts.set(uri.toString(), text);
    this.changed.fire(uri);
    return uri;
  }

  dispose(): void {
    this.registration.dispose();
    this.changed.dispose();
  }
}

export function shows(uri: vscode.Uri): (tab: vscode.Tab) => boolean {
  return ({ input }) => input instanceof vscode.TabInputText && input.uri.toString() === uri.toString();
}

export function tabsOf(uri: vscode.Uri): vscode.Tab[] {
  return vscode.window.tabGroups.all.flatMap((group) => group.tabs).filter(shows(uri));
}
