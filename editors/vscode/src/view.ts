// The Stacks view, and the pickers that stand in for it when a command comes from the palette.
import { dirname } from "node:path";
import * as vscode from "vscode";
import { working } from "./messages";
import { type Node, ProjectNode, ResourceNode, StackNode } from "./nodes";
import { Reading } from "./reading";
import { inert } from "./text";

const PROJECT_FILES = "**/Pulumi.{yaml,yml,json}";

/** An update writes many times in a row, and is read once it pauses for this many milliseconds. */
const QUIET = 500;

export class StacksView implements vscode.TreeDataProvider<Node>, vscode.Disposable {
  private readonly changed = new vscode.EventEmitter<Node | undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly tree: vscode.TreeView<Node>;
  private readonly watchers = [PROJECT_FILES, "**/.pulumi/{stacks,locks}/**"].map((pattern) => this.watch(pattern));
  private reading = new Reading();
  private found: Promise<ProjectNode[]> | undefined;
  private refreshing = Promise.resolve();
  private isRefreshDue = false;
  private timer: NodeJS.Timeout | undefined;

  constructor() {
    this.tree = vscode.window.createTreeView("suture.stacks", { treeDataProvider: this, showCollapseAll: true });
  }

  getTreeItem(node: Node): vscode.TreeItem {
    return node.item();
  }

  getChildren(node?: Node): Node[] | Promise<Node[]> {
    return node ? node.children() : this.projects();
  }

  getParent(node: Node): Node | undefined {
    return node.parent;
  }

  /** One refresh runs at a time, and at most one more waits. */
  refresh(): void {
    clearTimeout(this.timer);
    if (this.isRefreshDue) return;
    this.isRefreshDue = true;
    this.refreshing = this.refreshing.then(async () => {
      this.isRefreshDue = false;
      const reading = await this.reading.again();
      if (reading === this.reading) return;
      this.reading = reading;
      this.found = undefined;
      this.changed.fire(undefined);
    });
    void vscode.window.withProgress({ location: { viewId: "suture.stacks" } }, () => this.refreshing);
  }

  async reveal(node: Node): Promise<void> {
    await this.tree.reveal(node, { focus: true });
  }

  async projectOf(node?: Node): Promise<ProjectNode | undefined> {
    if (!node) await this.refreshing;
    return (
      ancestor(node, ProjectNode) ??
      pick("project", await this.projects(), ({ project }) => ({
        label: vscode.workspace.asRelativePath(project.folder),
      }))
    );
  }

  async stackOf(node?: Node): Promise<StackNode | undefined> {
    const own = ancestor(node, StackNode);
    if (own) return own;
    const project = await this.projectOf(node);
    return project && pick("stack", await project.stacks(), ({ stack }) => ({ label: stack.name }));
  }

  async resourceOf(node?: Node): Promise<ResourceNode | undefined> {
    if (node instanceof ResourceNode) return node;
    const owner = await this.stackOf(node);
    if (!owner) return undefined;
    const { resources } = await working(`Reading ${owner.stack.name}`, owner.contents());
    return pick("resource", resources, (it) => ({
      label: it.resource.name,
      description: [...it.notes(), it.resource.id ?? ""].join("  "),
    }));
  }

  dispose(): void {
    clearTimeout(this.timer);
    vscode.Disposable.from(this.tree, this.changed, ...this.watchers).dispose();
  }

  private projects(): Promise<ProjectNode[]> {
    return (this.found ??= this.findProjects());
  }

  private async findProjects(): Promise<ProjectNode[]> {
    const source = { reading: this.reading, redraw: (node: Node) => this.changed.fire(node) };
    const paths = await source.reading.get("projects", projectFolders);
    await vscode.commands.executeCommand("setContext", "suture.hasNoProject", paths.length === 0);
    return paths.map((path) => new ProjectNode({ folder: vscode.Uri.file(path) }, paths.length === 1, source));
  }

  private watch(pattern: string): vscode.Disposable {
    const watcher = vscode.workspace.createFileSystemWatcher(pattern);
    for (const event of [watcher.onDidCreate, watcher.onDidChange, watcher.onDidDelete]) {
      event(() => {
        clearTimeout(this.timer);
        this.timer = setTimeout(() => this.refresh(), QUIET);
      });
    }
    return watcher;
  }
}

async function projectFolders(): Promise<string[]> {
  const files = await vscode.workspace.findFiles(PROJECT_FILES, "**/{node_modules,venv,.venv}/**");
  return [...new Set(files.map((file) => dirname(file.fsPath)))].sort();
}

function ancestor<T extends Node>(node: Node | undefined, kind: new (...parts: never[]) => T): T | undefined {
  while (node && !(node instanceof kind)) node = node.parent;
  return node;
}

/** Asks only if there is a choice. */
async function pick<T>(
  noun: string,
  nodes: readonly T[],
  describe: (node: T) => vscode.QuickPickItem,
): Promise<T | undefined> {
  if (nodes.length === 0) throw new Error(`There is no Pulumi ${noun} here.`);
  if (nodes.length === 1) return nodes[0];
  const items = nodes.map((node) => {
    const { label, description = "" } = describe(node);
    return { label: inert(label), description: inert(description), node };
  });
  return (await vscode.window.showQuickPick(items, { placeHolder: `Which ${noun}?`, matchOnDescription: true }))?.node;
}
