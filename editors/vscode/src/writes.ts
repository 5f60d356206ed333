// The commands that change a stack in one step.
import * as vscode from "vscode";
import { consents } from "./consent";
import type { Output as WriteOutcome } from "./generated/write";
import { announce, working } from "./messages";
import type { Pages } from "./pages";
import { type ListedResource, copyFlags, stacks } from "./queries";
import { type Command, type Stack, json, run, withFlags } from "./suture";
import { inert } from "./text";

/**
 * The preview and the write are both tied to the hash of the states that the first dry run read. suture compares it
 * under its lock, so what is written is what was shown.
 */
async function write(pages: Pages, stack: Stack, question: string, command: Command): Promise<void> {
  const trial = await working("Trying the change", json<WriteOutcome>(stack, withFlags(command, "--dry-run")));
  if (!trial.stateHash) throw new Error("This suture is older than the extension. Install the same version of both.");
  if (trial.changes.length === 0 && !trial.undoes) {
    announce("There is nothing to change.");
    return;
  }
  // Other changes can lead back to the same state, and an undo would then take back one of those.
  const named = trial.undoes ? { ...command, operands: [trial.undoes] } : command;
  const pinned = withFlags(named, `--if-unchanged=${trial.stateHash}`);
  const preview = await working("Trying the change", run(stack, withFlags(pinned, "--dry-run")));
  if (!(await consents(pages, stack, question, preview.stdout + preview.stderr))) return;

  const { stdout, stderr } = await working(`Writing ${stack.name}`, run(stack, withFlags(pinned, "--yes")));
  announce([stdout, ...stderr.split("\n").filter((line) => line.startsWith("hint: "))].join("\n"));
}

export async function rename(pages: Pages, stack: Stack, { urn, name }: ListedResource): Promise<void> {
  const newName = await vscode.window.showInputBox({ title: inert(`Rename ${name}`), value: name });
  if (!newName || newName === name) return;
  await write(pages, stack, `Rename ${name} to ${newName}?`, { words: ["state", "rename"], operands: [urn, newName] });
}

export function protect(pages: Pages, stack: Stack, resource: ListedResource): Promise<void> {
  const words = ["state", "protect", ...copyFlags(resource)];
  return write(pages, stack, `Protect ${resource.name}?`, { words, operands: [resource.urn] });
}

export function unprotect(pages: Pages, stack: Stack, resource: ListedResource): Promise<void> {
  const words = ["state", "unprotect", ...copyFlags(resource)];
  return write(pages, stack, `Unprotect ${resource.name}?`, { words, operands: [resource.urn] });
}

export async function move(pages: Pages, stack: Stack, { urn, name }: ListedResource): Promise<void> {
  const others = (await working("Listing stacks", stacks(stack, "--all"))).filter((other) => other.name !== stack.name);
  const choices = [
    ...others.map((other) => ({ label: inert(other.name), existing: other.name })),
    { label: "$(add) A new stack…", existing: undefined },
  ];
  const choice = await vscode.window.showQuickPick(choices, { title: inert(`Move ${name} to which stack?`) });
  if (!choice) return;
  const destination = choice.existing ?? (await vscode.window.showInputBox({ title: "The new stack's name" }));
  if (!destination) return;
  const words = ["state", "move", `--dest=${destination}`, ...(choice.existing ? [] : ["--create-dest"])];
  await write(pages, stack, `Move ${name} to ${destination}?`, { words, operands: [urn] });
}

export async function forget(pages: Pages, stack: Stack, resource: ListedResource): Promise<void> {
  const choices = [
    { label: "Only this resource", detail: "Refused if anything depends on it", flags: [] },
    { label: "Keep its dependents", detail: "Their edges to it are dropped", flags: ["--keep-dependents"] },
    { label: "With its dependents", detail: "They are forgotten too", flags: ["--target-dependents"] },
  ];
  const choice = await vscode.window.showQuickPick(choices, { title: inert(`Forget ${resource.name}`) });
  if (!choice) return;
  const words = ["state", "delete", ...choice.flags, ...copyFlags(resource)];
  const question = `Make Pulumi forget ${resource.name}? The real object stays.`;
  await write(pages, stack, question, { words, operands: [resource.urn] });
}

export function undo(pages: Pages, stack: Stack): Promise<void> {
  return write(pages, stack, `Undo the last change to ${stack.name}?`, { words: ["state", "undo"] });
}
