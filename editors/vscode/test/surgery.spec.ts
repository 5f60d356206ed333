import { expect } from "@playwright/test";
import { test } from "./window";

test("a rename and an edit are shown, asked for, written and undone", async ({ machine, window, page }) => {
  const original = machine.checkpoint();
  await window.openTree();
  await window.expand("orders");
  await expect(window.row("orders-db")).toContainText("protected");
  await window.screenshot("tree");

  await test.step("a rename writes only after a yes", async () => {
    for (const button of ["Cancel", "Write"]) {
      await window.menu("assets", "Rename…");
      await window.answer("Rename assets", "static");
      await expect(window.dialog).toContainText("assets -> static");
      await window.screenshot("rename");
      expect(machine.checkpoint()).toBe(original);
      await window.press(button);
    }
    await expect(window.row("static")).toBeVisible();
    expect(machine.checkpoint()).toBe(original.replaceAll('::assets"', '::static"'));
  });
  const renamed = machine.checkpoint();

  await test.step("a mistake in an edit is marked, and refused", async () => {
    await window.act("Edit", "jobs");
    await expect(window.tab("dev.suture.jsonc")).toBeVisible();
    await expect(page.locator(".sidebar")).toContainText("Locked by");
    expect(machine.locks()).toHaveLength(1);

    await window.typeOver('"custom": true', '"custom": true, "deletedWith": "urn:pulumi:dev::shop::a:b:C::gone"');
    await expect(window.editor.locator(".squiggly-error").first()).toBeVisible();
    await window.command("View: Focus Problems");
    await expect(window.problems).toContainText("missing-dependency");
    await window.screenshot("mistake");
    await window.editor.getByRole("code").click();
    await page.keyboard.press("Control+s");
    await expect(window.dialog).toContainText("the buffer has 1 error");
    await window.screenshot("refused");
    await window.press("OK");
    expect(machine.checkpoint()).toBe(renamed);
  });

  await test.step("the mended edit is written", async () => {
    await window.typeOver('"deletedWith": "urn:pulumi:dev::shop::a:b:C::gone"', '"retainOnDelete": true');
    await page.keyboard.press("Control+s");
    await expect(window.dialog).toContainText("/retainOnDelete");
    await window.screenshot("edit");
    await window.press("Cancel");
    expect(machine.checkpoint()).toBe(renamed);
    await page.getByRole("button", { name: "Review and Write This Edit" }).click();
    await window.press("Write");
    await expect(window.tab("dev.suture.jsonc")).toHaveCount(0);
    expect(machine.resource("jobs")?.retainOnDelete).toBe(true);
    expect(machine.locks()).toEqual([]);
  });

  await test.step("any two versions are compared", async () => {
    await window.act("History: Compare Two Versions…");
    await window.pick("before rename assets to static");
    await expect(window.picker).toContainText("With which other?");
    await window.pick("after edit jobs");
    await expect(window.editor.locator(".editor.modified")).toContainText("::static");
    await expect(window.editor.locator(".editor.modified")).toContainText("/retainOnDelete");
    await expect(window.editor.locator(".editor.original")).toContainText("::assets");
    await window.screenshot("diff");
  });

  await test.step("undo brings back the very bytes", async () => {
    for (const [change, earlier] of [
      ["edit jobs", renamed],
      ["rename assets to static", original],
    ] as const) {
      await window.act("Undo Last Change…");
      await expect(window.dialog).toContainText(change);
      await window.press("Write");
      await window.told(`Undone: ${change}`);
      expect(machine.checkpoint()).toBe(earlier);
    }
    await expect(window.row("assets")).toBeVisible();
  });
});

test("the other writes work, and none if the stack changed after its dry run", async ({ machine, window, page }) => {
  await window.openTree();

  await test.step("a change in between", async () => {
    await window.act("Protect…", "jobs");
    await expect(window.dialog).toContainText("/protect");
    machine.suture("state", "taint", "web");
    const theirs = machine.checkpoint();
    await window.press("Write");
    await expect(window.dialog).toContainText("has changed");
    await window.screenshot("changed");
    await window.press("OK");
    expect(machine.checkpoint()).toBe(theirs);
  });

  await test.step("protect, unprotect and forget", async () => {
    await window.act("Protect…", "jobs");
    await window.press("Write");
    await expect(window.row("jobs")).toContainText("protected");
    expect(machine.resource("jobs")?.protect).toBe(true);
    await window.act("Unprotect…", "jobs");
    await window.press("Write");
    await expect(window.row("jobs")).not.toContainText("protected");
    await window.act("Forget…", "jobs");
    await window.pick("Only this resource");
    await window.press("Write");
    await expect(window.row("jobs")).toHaveCount(0);
    expect(machine.resource("jobs")).toBeUndefined();
  });

  await test.step("a closed tab unlocks, and keeps a draft", async () => {
    const before = machine.checkpoint();
    await window.act("Edit", "assets");
    await window.typeOver('"custom": true', '"custom": true, "protect": true');
    await window.told("dev is locked");
    await page.keyboard.press("Control+s");
    await window.press("Cancel");
    await window.tab("dev.suture.jsonc").getByRole("button", { name: "Close" }).click();
    await window.told("Resume Draft");
    expect([machine.locks(), machine.checkpoint()]).toEqual([[], before]);
    await window.act("Resume Draft");
    await page.getByRole("button", { name: "Review and Write This Edit" }).click();
    await window.press("Write");
    await window.told("State edited");
    expect(machine.resource("assets")?.protect).toBe(true);
  });

  await test.step("a move asks for the passphrase, and shows its long dry run in a tab", async () => {
    const move = async (): Promise<void> => {
      await window.act("Move to Another Stack…", "orders");
      await window.pick("A new stack");
      await window.answer("The new stack's name", "data");
    };
    await move();
    await window.press("Enter Passphrase…");
    await window.answer("The passphrase", "correct-horse");
    await move();
    await expect(window.editor).toContainText("orders-db");
    await window.screenshot("move");
    await window.pick("Write");
    await expect(window.row("data")).toBeVisible();
    await expect.poll(() => machine.resource("orders-db")).toBeUndefined();
    expect(machine.resource("orders-db", "data")).toBeDefined();
  });
});
