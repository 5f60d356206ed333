import { existsSync, rmSync } from "node:fs";
import { expect } from "@playwright/test";
import { SUTURE } from "./machine";
import { test } from "./window";

const QUEUE = "urn:pulumi:dev::shop::demo:queue/queue:Queue";

test("a damaged stack is marked, verified and repaired, and its text stays text", async ({ machine, window, page }) => {
  const name = "--yes $(zap) [a](command:b) `touch x`";
  machine.env.PULUMI_CONFIG_PASSPHRASE = "correct-horse";
  machine.env.PULUMI_OPTION_SHOW_SECRETS = "true";
  machine.write("__main__.py", "\n".repeat(6) + "jobs = Queue('jobs')\n");
  machine.write("fix.plan", "protect web\nrenam web api\n");
  machine.change((deployment) => {
    const jobs = deployment.resources.find(({ urn }) => urn === `${QUEUE}::jobs`);
    Object.assign(jobs ?? {}, { sourcePosition: "project:///__main__.py#7,8" });
    deployment.resources.push({ ...jobs, urn: `${QUEUE}::${name}`, id: "odd" });
    deployment.resources.push({ ...jobs, urn: `${QUEUE}::early`, id: "early", dependencies: [`${QUEUE}::late`] });
    deployment.resources.push({ ...jobs, urn: `${QUEUE}::late`, id: "late" });
    deployment.pending_operations = [{ type: "updating", resource: jobs }];
  });
  await window.openTree();
  await expect(window.row("Pending: updating jobs")).toBeVisible();
  await expect(window.row("jobs")).toContainText("pending: updating");
  await expect(window.row("early")).toContainText("1 error");

  await test.step("findings go to Problems", async () => {
    await window.act("Verify");
    await window.problems.getByRole("treeitem", { name: /^Error/ }).click();
    await expect(window.editor).toContainText("fix suture state repair");
    await window.screenshot("problems");
    await page.keyboard.press("Control+j");
  });

  await test.step("a record is shown with its secrets masked, whatever the variables say", async () => {
    await window.expand("orders");
    await window.row("orders-db").click();
    await expect(window.editor).toContainText('"password": "[secret]"');
    await window.screenshot("show");
  });

  await test.step("a resource leads to its line in the program", async () => {
    await window.menu("jobs", "Go to Source");
    await expect(window.tab("__main__.py")).toBeVisible();
    await expect(page.locator(".statusbar")).toContainText("Ln 7, Col 8");
  });

  await test.step("a name is no flag, icon, link or command", async () => {
    await window.menu(name, "Rename…");
    await expect(window.picker.locator(".quick-input-title")).toContainText("zap");
    await window.answer("touch x", `${name}!`);
    await expect(window.dialog).toContainText(`${name} -> ${name}!`);
    await window.press("Write");
    await expect(window.row(`${name}!`)).toBeVisible();
    expect(machine.resource(`${name}!`)?.id).toBe("odd");
    await window.act("Undo Last Change…");
    await window.press("Write");
    await window.told("Undone: rename");
    await expect(page.locator(".notification-list-item-message a")).toHaveCount(0);
    expect(existsSync(`${machine.project}/x`)).toBe(false);
  });

  await test.step("a repair asks in a terminal", async () => {
    machine.suture("state", "pending", "discard", "jobs", "--yes");
    await window.act("Repair in a Terminal");
    await expect(page.locator(".terminal-wrapper.active")).toContainText("Write this change?");
    await window.screenshot("repair");
    await page.locator(".terminal-wrapper.active").click();
    await page.keyboard.type("y\n");
    await expect(window.row("early")).not.toContainText("error");
    expect(machine.suture("state", "verify")).toContain("is valid");
  });

  await test.step("a plan gets errors by line, and names", async () => {
    await page.locator(".activitybar").getByRole("tab", { name: "Explorer" }).click();
    await window.row("fix.plan").click();
    await window.command("View: Focus Problems");
    await expect(window.problems.getByRole("treeitem", { name: /renam.*line 2/ })).toBeVisible();
    await window.editor.getByRole("code").click();
    await page.keyboard.press("Control+End");
    await page.keyboard.type("unprotect -s dev orders-");
    await page.keyboard.press("Control+Space");
    await expect(page.locator(".suggest-widget")).toContainText("orders-db");
    await window.screenshot("plan");
  });
});

test("nothing runs in an untrusted workspace, and a missing binary is explained", async ({ machine, window, page }) => {
  const ran = `${machine.root}/ran`;
  const spy = machine.write("../spy", `#!/bin/sh\ntouch '${ran}'\nexec '${SUTURE}' "$@"\n`, 0o755);
  machine.configure({ "suture.path": spy });
  machine.write("dev.stack.json", machine.suture("stack", "export").replace('"custom": true', '"custom": tru'));
  await window.open([]);
  await window.row("dev.stack.json").click();
  await expect(page.locator(".statusbar")).toContainText("Restricted Mode");
  // VS Code's own JSON support has answered, so extensions have had their turn.
  await expect(page.locator("#status\\.problems")).toHaveAttribute("aria-label", /Errors/);
  await expect(window.viewButton).toHaveCount(0);
  expect(existsSync(ran)).toBe(false);

  await page.locator(".statusbar").getByText("Restricted Mode").click();
  await window.editor.getByRole("button", { name: /^Trust(,|$)/ }).click();
  await expect(window.viewButton).toBeAttached();
  await page.getByRole("button", { name: "Close Modal Editor" }).click();
  await window.viewButton.click();
  await expect(window.row("dev")).toBeVisible();
  expect(existsSync(ran)).toBe(true);

  rmSync(spy);
  await window.act("Refresh");
  await window.row("suture is not installed").click();
  await window.told("cargo install");
});
