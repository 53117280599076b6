import { defineConfig } from "@playwright/test";

// The limits are generous because they only matter when something is wrong.
export default defineConfig({
  testDir: "test",
  workers: 1,
  reporter: "list",
  timeout: 240_000,
  expect: { timeout: 30_000 },
});
