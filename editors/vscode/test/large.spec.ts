import { loadavg } from "node:os";
import { expect } from "@playwright/test";
import { test } from "./window";

const RESOURCES = 10_000;

// The times are printed for docs/performance.md, and not asserted.
test("a stack of 10,000 resources opens in ranges, and any of them can be found", async ({ machine, window, page }) => {
  machine.change(({ resources }) => {
    const model = resources.find(({ urn }) => urn.endsWith("::jobs"));
    const outputs = { policy: "x".repeat(3_000) };
    for (let number = resources.length; number < RESOURCES; number++) {
      resources.push({ ...model, urn: `${model?.urn ?? ""}-${number}`, id: `queue-${number}`, outputs });
    }
  });
  await window.open();
  await window.viewButton.click();
  await expect(window.row("dev")).toContainText("10,000 resources");

  // The longest gap between two ticks of a timer is how long the window stood still.
  const pulse = await page.evaluateHandle(() => {
    const pulse = { last: performance.now(), longest: 0 };
    setInterval(() => {
      pulse.longest = Math.max(pulse.longest, performance.now() - pulse.last);
      pulse.last = performance.now();
    }, 10);
    return pulse;
  });
  const timed = async (label: string, appears: string): Promise<string> => {
    const start = performance.now();
    await window.row(label).locator(".monaco-tl-twistie").click();
    await page.waitForFunction(`document.querySelector('.sidebar [aria-label^="${appears},"]')`);
    return `${Math.round(performance.now() - start)} ms`;
  };
  const stack = await timed("dev", "1–500");
  await window.screenshot("ranges");
  const range = await timed("501–1000", "jobs-520");
  const { longest } = await pulse.jsonValue();
  const [size, load] = [Math.round(machine.checkpoint().length / 1e6), loadavg()[0]?.toFixed(1) ?? ""];
  console.log(`${size} MB: stack ${stack}, range ${range}, longest pause ${Math.round(longest)} ms, load ${load}`);

  await window.act("Find Resource…", "jobs-9876");
  await expect(window.row("jobs-9876")).toHaveAttribute("aria-selected", "true");
});
