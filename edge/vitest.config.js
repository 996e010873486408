// Each file spends much of its time waiting, so all three run at once.
export default { test: { maxWorkers: 3, testTimeout: 180_000, hookTimeout: 180_000 } };
