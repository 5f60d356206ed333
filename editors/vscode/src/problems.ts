// The findings of `state verify` in the Problems panel.
import * as vscode from "vscode";
import type { Pages } from "./pages";
import { findings } from "./queries";
import type { Stack } from "./suture";
import { oneLine } from "./text";

/** Most backends have no file to point into, so each problem leads to its place in a report, which has the fix. */
export class Problems implements vscode.Disposable {
  private readonly collection = vscode.languages.createDiagnosticCollection("suture verify");
  /** The stacks that have problems on show, by the address of their report. */
  private readonly shown = new Map<string, Stack>();

  constructor(private readonly pages: Pages) {}

  /** Returns the number of findings. */
  async verify(stack: Stack): Promise<number> {
    const lines: string[] = [];
    const diagnostics = (await findings(stack)).map(({ severity, code, message, pointer, fix }) => {
      const [headline = "", ...rest] = `${severity}[${code}]: ${message}`.split("\n").map(oneLine);
      const range = new vscode.Range(lines.length, 0, lines.length, headline.length);
      lines.push(headline, ...rest, ...(pointer ? [`   at ${oneLine(pointer)}`] : []), `  fix ${oneLine(fix)}`, "");
      const level = severity === "error" ? vscode.DiagnosticSeverity.Error : vscode.DiagnosticSeverity.Warning;
      return Object.assign(new vscode.Diagnostic(range, message, level), { source: "suture", code });
    });
    const report = this.pages.put(stack, "findings.txt", lines.join("\n"));
    this.collection.set(report, diagnostics);
    if (diagnostics.length > 0) this.shown.set(report.toString(), stack);
    else this.shown.delete(report.toString());
    return diagnostics.length;
  }

  /** Takes away what has been mended. A stack that cannot be checked keeps its problems. */
  async refresh(): Promise<void> {
    await Promise.allSettled([...this.shown.values()].map((stack) => this.verify(stack)));
  }

  dispose(): void {
    this.collection.dispose();
  }
}
