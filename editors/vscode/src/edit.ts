// `state edit` in a tab. suture holds the lock meanwhile, and puts its questions to us: see `--editor -` in its manual.
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import * as vscode from "vscode";
import { consents } from "./consent";
import type { Output as WriteOutcome } from "./generated/write";
import { announce, showFailure } from "./messages";
import { type Pages, shows, tabsOf } from "./pages";
import { type Command, Failure, type Stack, start, succeeds, withFlags } from "./suture";

type Question = { ask: "edit"; file: string } | { ask: "write" };
type Answer = "saved" | "accept" | "again" | "cancel";

/** The tab of one buffer. It remembers a wish that comes while suture is still busy with the last. */
class Tab implements vscode.Disposable {
  private wish: "saved" | "cancel" | undefined;
  private wake: (() => void) | undefined;
  private isSaving = false;
  private readonly listeners: vscode.Disposable;

  constructor(readonly document: vscode.TextDocument) {
    let isByHand = false;
    this.listeners = vscode.Disposable.from(
      // Auto Save must not raise a question in the middle of a word.
      vscode.workspace.onWillSaveTextDocument((event) => {
        if (event.document === document) isByHand = event.reason === vscode.TextDocumentSaveReason.Manual;
      }),
      vscode.workspace.onDidSaveTextDocument((saved) => {
        if (saved === document && isByHand && !this.isSaving) this.want("saved");
      }),
      vscode.window.tabGroups.onDidChangeTabs(({ closed }) => {
        if (closed.some(shows(document.uri)) && tabsOf(document.uri).length === 0) this.want("cancel");
      }),
    );
  }

  async saveForReview(): Promise<void> {
    this.isSaving = true;
    try {
      // A save reports failure if Auto Save got there first.
      const hasSaved = this.document.isDirty && (await this.document.save());
      if (hasSaved || !this.document.isDirty) this.want("saved");
    } finally {
      this.isSaving = false;
    }
  }

  private want(wish: "saved" | "cancel"): void {
    if (this.wish !== "cancel") this.wish = wish;
    this.wake?.();
  }

  async next(): Promise<Answer> {
    while (this.wish === undefined) await new Promise<void>((resolve) => (this.wake = resolve));
    const wish = this.wish;
    this.wish = undefined;
    return wish;
  }

  dispose(): void {
    this.listeners.dispose();
  }
}

export class Edits {
  private readonly tabs = new Set<Tab>();

  constructor(
    private readonly pages: Pages,
    private readonly onLocked: () => void,
  ) {}

  /** The key for saving runs this too, since VS Code tells of no save once Auto Save has left nothing to write. */
  async review(uri = vscode.window.activeTextEditor?.document.uri): Promise<void> {
    const tab = [...this.tabs].find(({ document }) => document.uri.toString() === uri?.toString());
    await tab?.saveForReview();
  }

  /** If VS Code ends first, suture sees its input close, keeps a draft and unlocks. */
  async run(stack: Stack, command: Command): Promise<void> {
    const child = start(stack, withFlags(command, "--editor=-", "--json"));
    const ended = Promise.all([succeeds(child), text(child.stdout)]);
    const gone = ended.then(
      (): Answer => "cancel",
      (): Answer => "cancel",
    );
    let tab: Tab | undefined;
    let said: string[] = [];
    let answer: Answer | undefined;
    try {
      for await (const line of createInterface({ input: child.stderr })) {
        if (!line.startsWith('{"ask":')) {
          said.push(line);
          continue;
        }
        const question = JSON.parse(line) as Question;
        const report = said.join("\n");
        said = [];
        if (question.ask === "write") {
          answer = (await consents(this.pages, stack, `Write this edit to ${stack.name}?`, report))
            ? "accept"
            : "again";
        } else {
          if (report && tab) await showFailure(new Failure(report));
          else if (report) announce(report);
          tab ??= await this.open(stack, question.file);
          answer = await Promise.race([tab.next(), gone]);
        }
        child.stdin.write(`${answer}\n`);
      }
    } finally {
      child.stdin.end();
      if (tab) await this.close(tab);
    }

    const [hasSucceeded, result] = await ended;
    if (hasSucceeded)
      announce([(JSON.parse(result) as WriteOutcome).results[0] ?? "Nothing was changed.", ...said].join("\n"));
    else if (answer !== "cancel") throw new Failure(said.join("\n"), result);
    else if (said.some((line) => line.includes("--resume")))
      announce('Nothing was written. "Resume Draft" opens your work again.');
  }

  private async open(stack: Stack, file: string): Promise<Tab> {
    // We listen before the tab shows, or a quick save would go unheard.
    const tab = new Tab(await vscode.workspace.openTextDocument(vscode.Uri.file(file)));
    this.tabs.add(tab);
    await this.publish();
    await vscode.window.showTextDocument(tab.document, { preview: false });
    this.onLocked();
    announce(`${stack.name} is locked. Save to review and write your edit, or close the tab to cancel.`);
    return tab;
  }

  private async close(tab: Tab): Promise<void> {
    tab.dispose();
    this.tabs.delete(tab);
    await this.publish();
    // What was typed after the last save is nowhere else.
    if (!tab.document.isDirty) await vscode.window.tabGroups.close(tabsOf(tab.document.uri));
  }

  private async publish(): Promise<void> {
    const paths = [...this.tabs].flatMap(({ document }) => [document.uri.fsPath, document.uri.path]);
    await vscode.commands.executeCommand("setContext", "suture.buffers", paths);
  }
}
