// The rows of the Stacks view.
import { basename } from "node:path";
import * as vscode from "vscode";
import { messageOf, partsOf } from "./messages";
import * as ask from "./queries";
import type { Reading } from "./reading";
import { Failure, MissingBinary, type Project, type Stack } from "./suture";
import { count, nameIn, oneLine } from "./text";

/** VS Code's window stands still while it takes in a list, so a longer one is cut into ranges. */
const MOST_ROWS = 500;

const { None, Collapsed, Expanded } = vscode.TreeItemCollapsibleState;

export interface Node {
  readonly parent?: Node | undefined;
  item(): vscode.TreeItem;
  children(): Node[] | Promise<Node[]>;
}

const ERROR = new vscode.ThemeIcon("error", new vscode.ThemeColor("list.errorForeground"));
const WARNING = new vscode.ThemeIcon("warning", new vscode.ThemeColor("list.warningForeground"));

function severityIcon(findings: readonly ask.StackFinding[]): vscode.ThemeIcon | undefined {
  if (findings.length === 0) return undefined;
  return findings.some((finding) => finding.severity === "error") ? ERROR : WARNING;
}

function tally(findings: readonly ask.StackFinding[]): string[] {
  return ["error", "warning"].flatMap((severity) => {
    const number = findings.filter((finding) => finding.severity === severity).length;
    return number > 0 ? [count(number, severity)] : [];
  });
}

/** Its texts are plain strings, never Markdown. */
function row(
  label: string,
  notes: readonly string[],
  tooltip: readonly string[],
  more: Partial<vscode.TreeItem> = {},
): vscode.TreeItem {
  const item = Object.assign(new vscode.TreeItem(oneLine(label), None), more);
  item.description = oneLine(notes.join(" · "));
  item.tooltip = tooltip.map(oneLine).join("\n");
  item.accessibilityInformation = { label: oneLine([label, ...notes].join(", ")) };
  return item;
}

function leaf(parent: Node, item: vscode.TreeItem): Node {
  return { parent, item: () => item, children: () => [] };
}

function failed(parent: Node, error: unknown): Node {
  const item = row(
    error instanceof MissingBinary ? "suture is not installed" : partsOf(error).headline,
    [],
    messageOf(error).split("\n"),
  );
  item.iconPath = ERROR;
  item.command = { command: "suture.explain", title: "Explain", arguments: [error] };
  return leaf(parent, item);
}

function once<T>(make: () => T): () => T {
  let made: { value: T } | undefined;
  return () => (made ??= { value: make() }).value;
}

/** What the nodes of one tree share. */
export interface Source {
  readonly reading: Reading;
  readonly redraw: (node: Node) => void;
}

export class ProjectNode implements Node {
  constructor(
    readonly project: Project,
    private readonly isAlone: boolean,
    private readonly source: Source,
  ) {}

  readonly stacks = once(async () => {
    const listing = await this.source.reading.get(this.project.folder.path, () => ask.stacks(this.project));
    const stacks = listing.map((listed) => new StackNode(this, listed, this.source));
    // A stack whose contents are at hand gets its marks before it is drawn.
    await Promise.all(stacks.filter(({ id }) => this.source.reading.has(id)).map((stack) => stack.contents()));
    return stacks;
  });

  item(): vscode.TreeItem {
    const { folder } = this.project;
    return row(basename(folder.fsPath), [], [folder.fsPath], {
      id: folder.path,
      iconPath: new vscode.ThemeIcon("project"),
      collapsibleState: this.isAlone ? Expanded : Collapsed,
    });
  }

  async children(): Promise<Node[]> {
    try {
      const stacks = await this.stacks();
      return stacks.length > 0 ? stacks : [leaf(this, row("This project has no stacks", [], []))];
    } catch (error) {
      return [failed(this, error)];
    }
  }
}

export interface Contents {
  readonly rows: Node[];
  /** In the order of the state. */
  readonly resources: ResourceNode[];
}

export class StackNode implements Node {
  readonly stack: Stack;
  private findings: readonly ask.StackFinding[] = [];

  constructor(
    readonly parent: ProjectNode,
    private readonly listed: ask.ListedStack,
    private readonly source: Source,
  ) {
    this.stack = { folder: parent.project.folder, name: listed.name };
  }

  get id(): string {
    return JSON.stringify([this.stack.folder.path, this.stack.name]);
  }

  item(): vscode.TreeItem {
    const { name, current, resourceCount, lastUpdate } = this.listed;
    const notes = [
      ...stackMarks(this.listed),
      ...tally(this.findings),
      ...(typeof resourceCount === "number" ? [count(resourceCount, "resource")] : []),
      ...(current ? ["selected"] : []),
    ];
    return row(name, notes, [name, ...notes, ...(lastUpdate ? [`last updated ${lastUpdate}`] : [])], {
      id: this.id,
      contextValue: "stack",
      iconPath: severityIcon(this.findings) ?? new vscode.ThemeIcon("layers"),
      collapsibleState: current ? Expanded : Collapsed,
    });
  }

  readonly contents = once(async (): Promise<Contents> => {
    const { reading, redraw } = this.source;
    const isFirst = !reading.has(this.id);
    const { listed, findings, operations, locks, error } = await reading.get(this.id, () => ask.overview(this.stack));
    this.findings = findings;
    if (isFirst && findings.length > 0) redraw(this);

    const resources = resourceNodes(this, listed, findings, operations);
    const rows = [
      ...(error === undefined ? [] : [failed(this, new Failure(error))]),
      ...locks.map((lock) => leaf(this, lockRow(lock))),
      ...operations.map((operation) => leaf(this, operationRow(operation))),
      ...arrange(this, resources),
    ];
    return { rows, resources };
  });

  async children(): Promise<Node[]> {
    return (await this.contents()).rows;
  }
}

function stackMarks(listed: ask.ListedStack): string[] {
  return [
    ...(listed.locked || listed.updateInProgress ? ["locked"] : []),
    ...(listed.pendingOperations ? [count(listed.pendingOperations, "pending operation")] : []),
  ];
}

function lockRow(lock: ask.ListedLock): vscode.TreeItem {
  const holder = lock.username ? `${lock.username}@${lock.hostname ?? ""}` : "someone";
  const notes = [...(lock.reason ? [lock.reason] : []), lock.holder];
  return row(`Locked by ${holder}`, notes, [`since ${lock.since}`, `lock ${lock.id}`, ...notes], {
    iconPath: new vscode.ThemeIcon("lock", WARNING.color),
  });
}

function operationRow({ operation, urn, type, meaning }: ask.Explanation): vscode.TreeItem {
  return row(`Pending: ${operation} ${nameIn(urn)}`, [type], [urn, meaning], {
    contextValue: "pending",
    iconPath: new vscode.ThemeIcon("watch", WARNING.color),
  });
}

export class ResourceNode implements Node {
  parent: Node;
  rows: Node[] = [];
  readonly findings: ask.StackFinding[] = [];
  readonly operations: string[] = [];

  constructor(
    readonly owner: StackNode,
    readonly resource: ask.ListedResource,
    /** How many copies of its URN come before it. */
    private readonly copy: number,
  ) {
    this.parent = owner;
  }

  get id(): string {
    return JSON.stringify([this.owner.id, this.resource.urn, this.copy]);
  }

  notes(): string[] {
    const { protect, taint, external, pendingDelete, pendingReplacement, type } = this.resource;
    const flags = {
      protected: protect,
      tainted: taint,
      external,
      "awaits deletion": pendingDelete,
      "awaits replacement": pendingReplacement,
    };
    return [
      ...tally(this.findings),
      ...this.operations.map((operation) => `pending: ${operation}`),
      ...Object.entries(flags).flatMap(([word, isSet]) => (isSet ? [word] : [])),
      type,
    ];
  }

  item(): vscode.TreeItem {
    const { name, urn, id, protect, custom, sourcePosition } = this.resource;
    const tooltip = [urn, ...(id ? [`id: ${id}`] : []), ...this.findings.map((finding) => finding.message)];
    const icon = protect ? "shield" : custom ? "circle-outline" : "package";
    const openness = this.parent instanceof StackNode ? Expanded : Collapsed;
    return row(name || urn, this.notes(), tooltip, {
      id: this.id,
      contextValue: `resource ${protect ? "protected" : "unprotected"}${sourcePosition ? " sourced" : ""}`,
      iconPath: severityIcon(this.findings) ?? new vscode.ThemeIcon(icon),
      collapsibleState: this.rows.length > 0 ? openness : None,
      command: { command: "suture.show", title: "Show", arguments: [this] },
    });
  }

  children(): Node[] {
    return this.rows;
  }
}

function resourceNodes(
  owner: StackNode,
  listed: readonly ask.ListedResource[],
  findings: readonly ask.StackFinding[],
  operations: readonly ask.Explanation[],
): ResourceNode[] {
  const byUrn = new Map<string, ResourceNode[]>();
  const nodes = listed.map((resource) => {
    const copies = byUrn.get(resource.urn) ?? [];
    const node = new ResourceNode(owner, resource, copies.length);
    copies.push(node);
    byUrn.set(resource.urn, copies);
    return node;
  });
  for (const finding of findings) byUrn.get(finding.urn ?? "")?.forEach((node) => node.findings.push(finding));
  for (const { urn, operation } of operations) byUrn.get(urn)?.forEach((node) => node.operations.push(operation));
  return nodes;
}

/**
 * Puts each resource under its parent, and returns the top rows. Only an earlier entry counts as a parent, as it does
 * for Pulumi, so a state with missing parents or cycles still shows every resource once.
 */
function arrange(stack: StackNode, resources: readonly ResourceNode[]): Node[] {
  const earlier = new Map<string, ResourceNode>();
  const families = new Map<ResourceNode | undefined, ResourceNode[]>();
  for (const node of resources) {
    const { urn, parent, pendingDelete } = node.resource;
    const head = parent ? earlier.get(parent) : undefined;
    const family = families.get(head) ?? [];
    family.push(node);
    families.set(head, family);
    if (!pendingDelete || !earlier.has(urn)) earlier.set(urn, node);
  }
  for (const [head, family] of families) {
    if (head) head.rows = inRanges(head, family);
  }
  return inRanges(stack, families.get(undefined) ?? []);
}

function inRanges(head: StackNode | ResourceNode, family: ResourceNode[]): Node[] {
  if (family.length <= MOST_ROWS) {
    for (const node of family) node.parent = head;
    return family;
  }
  const ranges: Node[] = [];
  for (let start = 0; start < family.length; start += MOST_ROWS) {
    const members = family.slice(start, start + MOST_ROWS);
    const findings = members.flatMap((member) => member.findings);
    const ends = [members.at(0), members.at(-1)].map((member) => member?.resource.name).join(" … ");
    const item: vscode.TreeItem = row(`${start + 1}–${start + members.length}`, [...tally(findings), ends], [ends], {
      id: JSON.stringify([head.id, start]),
      iconPath: severityIcon(findings) ?? new vscode.ThemeIcon("ellipsis"),
      collapsibleState: Collapsed,
    });
    const range: Node = { parent: head, item: () => item, children: () => members };
    for (const member of members) member.parent = range;
    ranges.push(range);
  }
  return ranges;
}
