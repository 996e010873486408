import { defineConfig } from "@playwright/test";
import { launchOptions } from "./scripts/run.js";

export default defineConfig({
  testMatch: ["frontend/**/test/*.spec.ts", "jsbridge/test/*.spec.ts"],
  forbidOnly: Boolean(process.env.CI),
  // The list still marks a test that needed its retry as flaky.
  retries: process.env.CI ? 1 : 0,
  reporter: "list",
  workers: 2,
  timeout: 90_000,
  expect: { timeout: 20_000 },
  use: { launchOptions: launchOptions() },
  webServer: {
    command: "dist/elfwright serve --listen 0",
    // Playwright puts the named group in the environment.
    wait: { stderr: /serving the page at (?<playwright_test_base_url>\S+)/ },
  },
});
