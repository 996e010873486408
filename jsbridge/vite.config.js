import { defineConfig } from "vite";

// The npm package's library.
export default defineConfig({
  build: {
    outDir: "../dist/lib",
    emptyOutDir: true,
    lib: {
      entry: {
        browser: "src/browser.ts",
        node: "src/node.ts",
        "node-worker": "src/node-worker.ts",
        command: "src/command/main.ts",
        "command-worker": "src/command/worker.ts",
      },
      formats: ["es"],
    },
    rolldownOptions: { external: /^node:/ },
  },
});
