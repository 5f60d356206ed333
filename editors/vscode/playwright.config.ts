import { defineConfig } from "@playwright/test";

// Only something that hangs takes this long, even on a loaded machine.
const PATIENCE = 120_000;

export default defineConfig({
  testDir: "test",
  workers: 1,
  reporter: "list",
  timeout: 8 * PATIENCE,
  expect: { timeout: PATIENCE },
  use: {
    actionTimeout: PATIENCE,
    navigationTimeout: PATIENCE,
    viewport: { width: 1280, height: 760 },
    launchOptions: {
      executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium",
      args: ["--disable-gpu", "--disable-quic"],
    },
  },
});
