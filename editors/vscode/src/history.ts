// Two versions of a stack in the diff editor.
import * as vscode from "vscode";
import type { EntryChange, ValueChange } from "./generated/state-diff";
import { announce, working } from "./messages";
import type { Pages } from "./pages";
import { type DiffOutput, type LogEntry, difference, versions } from "./queries";
import type { Stack } from "./suture";
import { count, inert, nameIn } from "./text";

/** Each version is read to be listed, so older ones are listed on request. */
const FIRST_VERSIONS = 20;

type Side = "before" | "after";

export async function compareVersions(pages: Pages, stack: Stack): Promise<void> {
  let limit = FIRST_VERSIONS;
  let log = await working("Reading the history", versions(stack, limit));
  const pick = async (title: string, except?: LogEntry): Promise<LogEntry | undefined> => {
    const items = log.filter((entry) => entry.version !== except?.version).map(describe);
    const older = log.length < limit ? [] : [{ label: "$(ellipsis) Older versions", entry: undefined }];
    const choice = await vscode.window.showQuickPick([...items, ...older], { title, matchOnDescription: true });
    if (!choice || choice.entry) return choice?.entry;
    limit *= 5;
    log = await working("Reading the history", versions(stack, limit));
    return pick(title, except);
  };

  const first = await pick("Compare which version?");
  const second = first && (await pick("With which other?", first));
  if (!first || !second) return;
  const place = (entry: LogEntry): number => log.findIndex(({ version }) => version === entry.version);
  const [older, newer] = place(first) > place(second) ? [first, second] : [second, first];
  const diff = await working("Comparing", difference(stack, older, newer));
  if (!diff.differs) {
    announce(`${diff.from} and ${diff.to} do not differ.`);
    return;
  }
  const title = `${diff.from} ↔ ${diff.to}`;
  const page = (side: Side): vscode.Uri => pages.put(stack, `${side}.jsonc`, sideOf(diff, side), title);
  await vscode.commands.executeCommand("vscode.diff", page("before"), page("after"), title);
}

function describe(entry: LogEntry): vscode.QuickPickItem & { entry: LogEntry } {
  const health = entry.problem ?? `${count(entry.resources ?? 0, "resource")}, ${count(entry.errors ?? 0, "error")}`;
  const detail = [new Date(entry.time).toLocaleString(), entry.author, health].filter(Boolean).join(" · ");
  return { label: inert(entry.summary), description: entry.version, detail: inert(detail), entry };
}

/**
 * One side of what `state diff` found. Whole states would be too large for the editor, differ in all their ciphertext,
 * and show the old value of what has since become a secret.
 */
function sideOf(diff: DiffOutput, side: Side): string {
  const absent = side === "before" ? ["added"] : ["forgotten", "removed"];
  const urnOf = ({ urn, oldUrn }: EntryChange): string => (side === "before" ? (oldUrn ?? urn) : urn);
  const resources = diff.entries
    .filter((entry) => !absent.includes(entry.kind))
    .map((entry) => ({
      // The end of a URN is out of sight in half a window.
      name: nameIn(urnOf(entry)),
      urn: urnOf(entry),
      // A changed id is among the values.
      id: entry.properties.some(({ pointer }) => pointer === "/id") ? undefined : (entry.id ?? undefined),
      ...valuesOf(entry.properties, side),
    }));
  const pendingOperations = diff.pendingOperations
    .filter(({ kind }) => !absent.includes(kind))
    .map(({ operation, urn, kind }) => ({
      operation,
      urn,
      changed: (kind === "changed" && side === "after") || undefined,
    }));
  const notes = ["Only what differs is shown, and secrets are masked."];
  if (side === "after" && diff.followers > 0)
    notes.push(`${count(diff.followers, "more resource")} only followed a rename.`);
  if (side === "after" && diff.reordered > 0) notes.push(`${count(diff.reordered, "resource")} changed places.`);
  const shown = {
    ...valuesOf(diff.settings, side),
    resources,
    ...(diff.pendingOperations.length > 0 && { pendingOperations }),
  };
  return [...notes.map((note) => `// ${note}`), JSON.stringify(shown, null, 2)].join("\n");
}

function valuesOf(changes: readonly ValueChange[], side: Side): Record<string, unknown> {
  const values = new Map<string, unknown[]>();
  for (const { pointer, before, after } of changes) {
    const value = side === "before" ? before : after;
    // Two masks look the same, and the diff editor would hide that the secret has changed.
    const looksUnchanged = side === "after" && JSON.stringify(before) === JSON.stringify(after);
    const shown = looksUnchanged && typeof value === "string" ? `${value} (changed)` : value;
    // Each edge that a list gains or loses comes with the list's pointer.
    if (value !== undefined) values.set(pointer, [...(values.get(pointer) ?? []), shown]);
  }
  return Object.fromEntries([...values].map(([pointer, all]) => [pointer, all.length === 1 ? all[0] : all]));
}
