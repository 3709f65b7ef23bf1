import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';
import { ALIASES } from './tools/build/aliases.mjs';

/** Short files that install or compile for a minute. Vitest would start them last, and end with one worker busy. */
const LONG = /\/(package|go)\.integration\.ts$/;

/** Files that run a dozen processes against the protocol's real deadlines, and so should not meet. */
const FLEETS = /\/(fleet-[\w-]+|rolling-restart)\.integration\.ts$/;

class Sequencer extends BaseSequencer {
  async sort(files) {
    const sorted = (await super.sort(files)).sort((a, b) => LONG.test(b.moduleId) - LONG.test(a.moduleId));
    const fleets = sorted.filter(({ moduleId }) => FLEETS.test(moduleId));
    const order = sorted.filter((file) => !fleets.includes(file));
    fleets.forEach((file, index) => order.splice(Math.floor(((index + 0.5) * files.length) / fleets.length), 0, file));
    return order;
  }
}

const project = (name, suffix, timeout) => ({
  resolve: { alias: ALIASES },
  // Node 20 has no `await using`, so it is compiled down.
  oxc: { target: 'node20' },
  test: {
    name,
    include: [`{apps,libs,tools}/**/*.${suffix}.ts`],
    // Importing the libs anew for each file would take a third of the run. A test undoes what it stubs.
    isolate: false,
    setupFiles: 'tools/testing/src/after-each-file.ts',
    // Only ends a wait that would never end. The default of one second is too short beside other files.
    expect: { poll: { timeout: 30_000 } },
    testTimeout: timeout,
    hookTimeout: timeout,
  },
});

export default defineConfig({
  test: {
    globalSetup: ['tools/build/test-setup.mjs', 'tools/testing/src/apiserver-keeper.ts'],
    // Most tests wait for other processes, so even two cores have room for three.
    maxWorkers: Math.max(3, availableParallelism() - 1),
    sequence: { sequencer: Sequencer },
    // The timeouts only end a hang: no test asserts on speed.
    projects: [project('unit', 'test', 60_000), project('integration', 'integration', 240_000)],
  },
});
