// A private machine for one test: a copy of the example project, and a VS Code server with the packaged extension.
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { expect } from "@playwright/test";

const ROOT = resolve(__dirname, "../../..");
const TOOLS = process.env.SUTURE_TEST_TOOLS ?? "/opt/suture-ci";
const CODE_SERVER = join(TOOLS, "code-server/bin/code-server");
export const SUTURE = process.env.SUTURE ?? join(ROOT, "target/debug/suture");

const SETTINGS = {
  "workbench.startupEditor": "none",
  "workbench.tips.enabled": false,
  "workbench.reduceMotion": "on",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "chat.disableAIFeatures": true,
  "extensions.autoCheckUpdates": false,
  "extensions.ignoreRecommendations": true,
  "git.enabled": false,
  "remote.autoForwardPorts": false,
  "files.autoSave": "afterDelay",
  "json.schemaDownload.enable": false,
  "security.workspace.trust.startupPrompt": "never",
  // A tooltip would cover the next row.
  "workbench.hover.delay": 3_600_000,
  "editor.autoClosingQuotes": "never",
  "editor.autoSurround": "never",
  "editor.quickSuggestions": { other: "off", strings: "off" },
  "editor.suggestOnTriggerCharacters": false,
  "editor.minimap.enabled": false,
  "editor.cursorBlinking": "solid",
  "terminal.integrated.gpuAcceleration": "off",
};

export interface Entry {
  urn: string;
  type?: string;
  [field: string]: unknown;
}

interface Deployment {
  resources: Entry[];
  pending_operations?: unknown[];
}

export class Machine {
  readonly root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "suture-vscode-")));
  readonly project = join(this.root, "shop");
  readonly password = randomUUID();
  readonly env: Record<string, string> = {
    HOME: join(this.root, "home"),
    TMPDIR: join(this.root, "tmp"),
    PATH: [dirname(SUTURE), dirname(CODE_SERVER), "/usr/bin", "/bin"].join(":"),
    LANG: "C.UTF-8",
    // These keep VS Code, Pulumi and the cloud SDKs off the network.
    EXTENSIONS_GALLERY: "{}",
    PULUMI_SKIP_UPDATE_CHECK: "true",
    PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true",
    AWS_EC2_METADATA_DISABLED: "true",
  };
  private server: ChildProcess | undefined;

  constructor(private readonly extensions: string) {
    for (const folder of ["home", "tmp"]) fs.mkdirSync(join(this.root, folder));
    fs.cpSync(join(ROOT, "examples/shop"), this.project, { recursive: true });
    // VS Code takes its PATH from a login shell.
    this.write("../home/.profile", `export PATH='${this.env.PATH ?? ""}'\n`);
    this.configure({});
  }

  install(): void {
    const vsix = resolve(__dirname, "../suture.vsix");
    execFileSync(CODE_SERVER, [...this.folders(), "--install-extension", vsix], { env: this.env });
  }

  /** Returns the server's address. */
  async serve(flags: string[]): Promise<string> {
    const quiet = ["--disable-telemetry", "--disable-update-check", "--disable-proxy"];
    const server = spawn(CODE_SERVER, [...this.folders(), "--bind-addr=127.0.0.1:0", ...quiet, ...flags], {
      env: { ...this.env, PASSWORD: this.password },
      detached: true,
    });
    this.server = server;
    let log = "";
    for (const stream of [server.stdout, server.stderr]) stream.on("data", (data) => (log += String(data)));
    const address = /listening on (http:\S+)/;
    await expect.poll(() => log).toMatch(address);
    return address.exec(log)?.[1] ?? "";
  }

  async remove(): Promise<void> {
    if (this.server?.pid !== undefined && this.server.exitCode === null) {
      process.kill(-this.server.pid, "SIGKILL");
      await once(this.server, "exit");
    }
    fs.rmSync(this.root, { recursive: true, force: true, maxRetries: 20 });
  }

  configure(settings: object): void {
    this.write("../data/User/settings.json", JSON.stringify({ ...SETTINGS, ...settings }));
  }

  /** A path starts at the project. */
  write(path: string, text: string, mode = 0o644): string {
    const file = join(this.project, path);
    fs.mkdirSync(dirname(file), { recursive: true });
    fs.writeFileSync(file, text, { mode });
    return file;
  }

  suture(...words: string[]): string {
    return execFileSync(SUTURE, ["--stack=dev", ...words], {
      cwd: this.project,
      env: this.env,
      encoding: "utf8",
      stdio: "pipe",
    });
  }

  checkpoint(stack = "dev"): string {
    return fs.readFileSync(join(this.project, `state/.pulumi/stacks/shop/${stack}.json`), "utf8");
  }

  resource(name: string, stack = "dev"): Entry | undefined {
    const { checkpoint } = JSON.parse(this.checkpoint(stack)) as { checkpoint: { latest: Deployment } };
    return checkpoint.latest.resources.find(({ urn }) => urn.endsWith(`::${name}`));
  }

  change(edit: (deployment: Deployment) => void): void {
    const file = JSON.parse(this.checkpoint()) as { checkpoint: { latest: Deployment } };
    edit(file.checkpoint.latest);
    this.write("state/.pulumi/stacks/shop/dev.json", JSON.stringify(file, null, 4));
  }

  locks(): unknown[] {
    return JSON.parse(this.suture("stack", "locks", "--json")) as unknown[];
  }

  private folders(): string[] {
    return [`--user-data-dir=${join(this.root, "data")}`, `--extensions-dir=${this.extensions}`];
  }
}
