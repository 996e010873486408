import { defineConfig } from "@playwright/test";
import { launchOptions } from "./scripts/run.js";

export default defineConfig({
  testMatch: ["frontend/**/test/*.spec.ts", "jsbridge/test/*.spec.ts"],
  forbidOnly: Boolean(process.env.CI),
  reporter: "list",
  workers: 2,
  // These only end a test that hangs, so they leave room for a machine that is many times overloaded.
  timeout: 300_000,
  expect: { timeout: 120_000 },
  use: { launchOptions: launchOptions() },
  webServer: {
    command: "dist/elfwright serve --listen 0",
    // Playwright puts the named group in the environment.
    wait: { stderr: /serving the page at (?<playwright_test_base_url>\S+)/ },
  },
});
