// What the extension asks suture, with the types that the schemas give.
import type { ListedLock } from "./generated/stack-locks";
import type { ListedStack } from "./generated/stack-ls";
import type { Output as DiffOutput } from "./generated/state-diff";
import type { ListedResource } from "./generated/state-list";
import type { LogEntry } from "./generated/state-log";
import type { Explanation, Output as PendingList } from "./generated/state-pending-list";
import type { StackFinding, Output as Verdict } from "./generated/state-verify";
import { messageOf } from "./messages";
import { type Project, type Stack, json } from "./suture";

export type { DiffOutput, Explanation, ListedLock, ListedResource, ListedStack, LogEntry, StackFinding };

export function stacks(project: Project, ...flags: string[]): Promise<ListedStack[]> {
  return json(project, { words: ["stack", "ls", ...flags] });
}

export interface Overview {
  readonly listed: ListedResource[];
  readonly findings: StackFinding[];
  readonly operations: Explanation[];
  readonly locks: ListedLock[];
  /** Why a part is missing. A state that cannot be read still has findings and locks. */
  readonly error: string | undefined;
}

export async function overview(stack: Stack): Promise<Overview> {
  const answers = await Promise.allSettled([
    json<ListedResource[]>(stack, { words: ["state", "list"] }),
    findings(stack),
    json<PendingList>(stack, { words: ["state", "pending", "list"] }).then((list) => list.operations),
    json<ListedLock[]>(stack, { words: ["stack", "locks"] }),
  ]);
  const orNone = <T>(answer: PromiseSettledResult<T[]>): T[] => (answer.status === "fulfilled" ? answer.value : []);
  const refusal = answers.find((answer) => answer.status === "rejected");
  return {
    listed: orNone(answers[0]),
    findings: orNone(answers[1]),
    operations: orNone(answers[2]),
    locks: orNone(answers[3]),
    error: refusal && messageOf(refusal.reason),
  };
}

export async function findings(stack: Stack): Promise<StackFinding[]> {
  return (await json<Verdict>(stack, { words: ["state", "verify"] })).findings;
}

export function versions(stack: Stack, limit: number): Promise<LogEntry[]> {
  return json(stack, { words: ["state", "log", `--limit=${limit}`] });
}

export function difference(stack: Stack, older: LogEntry, newer: LogEntry): Promise<DiffOutput> {
  return json(stack, { words: ["state", "diff"], operands: [`@${older.version}`, `@${newer.version}`] });
}

/** The flags that tell one of a URN's copies from the others. */
export function copyFlags(resource: ListedResource): string[] {
  return [...(resource.pendingDelete ? ["--pending-delete"] : []), ...(resource.id ? [`--id=${resource.id}`] : [])];
}
