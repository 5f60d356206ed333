// The language server, which starts when the first file that it serves is opened.
import { spawn } from "node:child_process";
import { once } from "node:events";
import * as vscode from "vscode";
import { LanguageClient } from "vscode-languageclient/node";
import { showFailure } from "./messages";
import { MissingBinary, binary, environment } from "./suture";

const FILES = [
  { scheme: "file", pattern: "**/*.suture.jsonc" },
  { scheme: "file", pattern: "**/*.stack.json" },
  { scheme: "file", pattern: "**/.pulumi/stacks/**/*.json" },
  { scheme: "file", pattern: "**/*.plan", language: "suture-plan" },
];

export class Server {
  private client: Promise<LanguageClient | undefined> | undefined;

  serve(document: vscode.TextDocument): void {
    if (vscode.languages.match(FILES, document) === 0) return;
    this.client ??= connect().catch((error: unknown) => {
      void showFailure(error);
      return undefined;
    });
  }

  async restart(): Promise<void> {
    await this.stop();
    for (const document of vscode.workspace.textDocuments) this.serve(document);
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    await (await client)?.dispose();
  }
}

async function connect(): Promise<LanguageClient> {
  const [command, env] = [
    binary(),
    environment(vscode.workspace.workspaceFolders?.map(({ uri }) => ({ folder: uri }))[0]),
  ];
  // The client's own report of a missing binary is a heap of errors that name no way out.
  await once(spawn(command, ["--version"], { env, stdio: "ignore" }), "spawn").catch((error: unknown) => {
    throw new MissingBinary(error as Error);
  });
  const client = new LanguageClient(
    "suture",
    { command, args: ["lsp", "--remote-names"], options: { env } },
    { documentSelector: FILES },
  );
  await client.start();
  return client;
}
