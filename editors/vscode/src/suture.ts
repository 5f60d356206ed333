// Runs the binary, which has all the rules. No shell is involved.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { text } from "node:stream/consumers";
import * as vscode from "vscode";
import type { Output as FailureOutput, FailureCode } from "./generated/error";

/** A folder with a Pulumi.yaml. */
export interface Project {
  readonly folder: vscode.Uri;
}

export interface Stack extends Project {
  readonly name: string;
}

/** A verb with its flags, and the words that must never be taken for flags. */
export interface Command {
  readonly words: readonly string[];
  readonly operands?: readonly string[];
}

export interface Output {
  readonly stdout: string;
  readonly stderr: string;
}

/** suture refused or failed. The message is its own report, of one line or more. */
export class Failure extends Error {
  /** Only a command with `--json` gives one, on its standard output. */
  readonly code: FailureCode | undefined;

  constructor(stderr: string, stdout = "") {
    super(stderr.trim() || "suture ended without a result.");
    try {
      this.code = (JSON.parse(stdout) as FailureOutput).error.code;
    } catch {
      this.code = undefined;
    }
  }
}

export class MissingBinary extends Error {
  constructor(cause: Error) {
    super(
      `Cannot run suture (${cause.message}). Install it from a release archive, or with ` +
        "`cargo install --locked --path .` in a clone. If it is not on PATH, set suture.path.",
    );
  }
}

/** A check that says no still prints its result. */
const CHECK_SAID_NO = 10;

/** Any other flag that came from a variable could show secrets, skip a question or change what is selected. */
const HARMLESS_OPTION = /^PULUMI_OPTION_(BACKEND|LOCK_TIMEOUT|MAX_DEPTH|MAX_SIZE)$/i;

/** By project folder. They are never stored. */
const passphrases = new Map<string, string>();

export function rememberPassphrase(project: Project, passphrase: string): void {
  passphrases.set(project.folder.fsPath, passphrase);
}

export function binary(): string {
  return vscode.workspace.getConfiguration("suture").get<string>("path") || "suture";
}

export function configuredVariables(project?: Project): Record<string, string> {
  return vscode.workspace.getConfiguration("suture", project?.folder).get("environment", {});
}

export function environment(project?: Project): NodeJS.ProcessEnv {
  const all = Object.entries({ ...process.env, ...configuredVariables(project) });
  const kept = Object.fromEntries(all.filter(([name]) => !/^PULUMI_OPTION_/i.test(name) || HARMLESS_OPTION.test(name)));
  const passphrase = project && passphrases.get(project.folder.fsPath);
  return passphrase === undefined ? kept : { ...kept, PULUMI_CONFIG_PASSPHRASE: passphrase };
}

export function withFlags(command: Command, ...flags: string[]): Command {
  return { ...command, words: [...command.words, ...flags] };
}

export function start(place: Project | Stack, { words, operands = [] }: Command): ChildProcessWithoutNullStreams {
  const stack = "name" in place ? [`--stack=${place.name}`] : [];
  const flags = [...stack, `--cwd=${place.folder.fsPath}`, "--non-interactive", "--color=never"];
  const rest = operands.length > 0 ? ["--", ...operands] : [];
  const child = spawn(binary(), [...words, ...flags, ...rest], { env: environment(place) });
  // If it has ended before it reads an answer, its exit status tells why.
  child.stdin.on("error", () => undefined);
  return child;
}

/** Whether it gave a result. Call it in the same turn as `start`. */
export function succeeds(child: ChildProcessWithoutNullStreams): Promise<boolean> {
  return new Promise((resolve, reject) => {
    child.on("error", (error) => reject(new MissingBinary(error)));
    child.on("close", (code) => resolve(code === 0 || code === CHECK_SAID_NO));
  });
}

export async function run(place: Project | Stack, command: Command): Promise<Output> {
  const child = start(place, command);
  child.stdin.end();
  const [hasResult, stdout, stderr] = await Promise.all([succeeds(child), text(child.stdout), text(child.stderr)]);
  if (!hasResult) throw new Failure(stderr, stdout);
  return { stdout, stderr };
}

/** `T` is the command's type in generated/. */
export async function json<T>(place: Project | Stack, command: Command): Promise<T> {
  return JSON.parse((await run(place, withFlags(command, "--json"))).stdout) as T;
}
