import { defineConfig } from "@playwright/test";

// The limits are generous because they only matter when something is wrong.
export default defineConfig({
  testDir: "test",
  workers: 1,
  reporter: "list",
  timeout: 120_000,
  expect: { timeout: 30_000 },
});
