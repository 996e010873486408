import { defineConfig } from "vite";

// The npm package's library.
export default defineConfig({
  build: {
    outDir: "../dist/lib",
    emptyOutDir: true,
    lib: { entry: ["src/browser.ts", "src/node.ts", "src/node-worker.ts"], formats: ["es"] },
    rolldownOptions: { external: /^node:/ },
  },
});
