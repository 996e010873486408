// Each file spends much of its time waiting, so all three run at once. The timeouts only end a test that hangs.
export default { test: { maxWorkers: 3, testTimeout: 600_000, hookTimeout: 600_000 } };
