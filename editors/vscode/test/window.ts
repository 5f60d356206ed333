// VS Code as a person uses it. Every step waits for what it needs, and none for a time.
import { type Locator, type Page, test as base, expect } from "@playwright/test";
import { Machine } from "./machine";

export class Window {
  constructor(
    readonly page: Page,
    private readonly machine: Machine,
  ) {}

  async open(flags = ["--disable-workspace-trust"]): Promise<void> {
    const address = await this.machine.serve(flags);
    await this.page.request.post(`${address}login`, { form: { password: this.machine.password }, maxRedirects: 0 });
    await this.page.goto(`${address}?folder=${this.machine.project}`);
    await expect(this.row("Pulumi.yaml")).toBeVisible();
  }

  get viewButton(): Locator {
    return this.page.locator(".activitybar").getByRole("tab", { name: "suture" });
  }

  /** Opens the project, the view and the stack `dev`. */
  async openTree(): Promise<void> {
    await this.open();
    await this.viewButton.click();
    await this.expand("dev");
    await expect(this.row("shop-dev")).toBeVisible();
  }

  row(label: string): Locator {
    return this.page
      .locator(".sidebar")
      .getByRole("treeitem")
      .filter({ has: this.page.locator(".label-name").getByText(label, { exact: true }) });
  }

  async expand(label: string): Promise<void> {
    await this.row(label).locator(".monaco-tl-twistie").click();
    await expect(this.row(label)).toHaveAttribute("aria-expanded", "true");
  }

  /** Runs a command of ours from the palette. Unlike a context menu, that waits for a refresh to end. */
  async act(action: string, resource?: string): Promise<void> {
    await this.command(`suture: ${action}`);
    if (resource === undefined) return;
    await this.picker.getByPlaceholder("Which resource?").fill(resource);
    await this.picker.locator(`[role=option][aria-label^="${resource},"]`).click();
  }

  async menu(label: string, action: string): Promise<void> {
    const item = this.page.getByRole("menuitem", { name: action, exact: true });
    // A row that is being drawn again has no menu.
    await expect(async () => {
      if (!(await item.isVisible()))
        await this.row(label).locator(".label-name").click({ button: "right", timeout: 10_000 });
      await item.hover({ timeout: 10_000 });
    }).toPass();
    // A menu ignores clicks at first, but not keys.
    await expect(item).toBeFocused();
    await this.page.keyboard.press("Enter");
  }

  get picker(): Locator {
    return this.page.locator(".quick-input-widget");
  }

  async pick(text: string): Promise<void> {
    await this.picker.getByRole("option").filter({ hasText: text }).first().click();
  }

  /** Types into the input box whose title has `title`. */
  async answer(title: string, text: string): Promise<void> {
    await expect(this.picker.locator(".quick-input-title", { hasText: title })).toBeVisible();
    await this.picker.locator("input[type=text], input[type=password]").fill(text);
    await this.page.keyboard.press("Enter");
  }

  async command(name: string): Promise<void> {
    await this.page.keyboard.press("F1");
    await this.picker.getByRole("textbox").fill(`>${name}`);
    await this.pick(name);
  }

  get dialog(): Locator {
    return this.page.locator(".monaco-dialog-box");
  }

  async press(button: string): Promise<void> {
    await this.dialog.getByRole("button", { name: button, exact: true }).click();
  }

  /** Notifications hide by themselves, so this looks at what was last read out for screen readers as well. */
  async told(text: string): Promise<void> {
    await expect(
      this.page.locator(".notifications-toasts, .monaco-aria-container").filter({ hasText: text }).first(),
    ).toBeAttached();
  }

  tab(name: string): Locator {
    return this.page.locator(".tabs-container").getByRole("tab", { name });
  }

  get editor(): Locator {
    return this.page.locator(".editor-instance");
  }

  /** Selects the first `old` after the cursor, and types over it. */
  async typeOver(old: string, text: string): Promise<void> {
    await this.editor.locator(".view-lines").click();
    await this.page.keyboard.press("Control+Home");
    await this.page.keyboard.press("Control+f");
    await this.editor.getByRole("textbox", { name: "Find" }).fill(old);
    await expect(this.editor.locator(".matchesCount")).toHaveText(/^1 of/);
    await this.editor
      .locator(".find-widget")
      .getByRole("button", { name: /^Close/ })
      .click();
    await expect(this.editor.locator(".find-widget.visible")).toHaveCount(0);
    await this.page.keyboard.insertText(text);
  }

  get problems(): Locator {
    return this.page.locator(".markers-panel");
  }

  async screenshot(name: string): Promise<void> {
    await this.page.screenshot({ path: base.info().outputPath(`${name}.png`) });
  }
}

export const test = base.extend<{ machine: Machine; window: Window }, { extensions: string }>({
  extensions: [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
    async ({}, use, { project, workerIndex }) => {
      const folder = `${project.outputDir}/extensions-${workerIndex}`;
      const installer = new Machine(folder);
      installer.install();
      await installer.remove();
      await use(folder);
    },
    { scope: "worker" },
  ],
  machine: async ({ extensions }, use) => {
    const machine = new Machine(extensions);
    await use(machine);
    await machine.remove();
  },
  window: async ({ page, machine }, use) => {
    await page.route(
      (url) => url.hostname !== "127.0.0.1",
      (route) => route.abort(),
    );
    const window = new Window(page, machine);
    await use(window);
    await window.screenshot("end");
  },
});
