export default { test: { testTimeout: 180_000, hookTimeout: 180_000 } };
