import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/rig/prepare.ts',
    setupFiles: 'test/rig/isolate.ts',
    // Tests wait for conditions, so these limits only bound a failure.
    testTimeout: Number(process.env.PATIENCE_SECONDS ?? 60) * 3000,
    hookTimeout: 60_000,
    // End-to-end tests mostly wait for Claude Code, so even a small machine can run a few at once.
    maxWorkers: 3,
  },
});
