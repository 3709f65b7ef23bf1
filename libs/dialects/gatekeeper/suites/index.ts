import type { TestFormat } from '@usher/admission';
import { isJsonObject } from '@usher/json';

/** The group has one kind, so a slip in `kind` is an error and not a suite that never runs. */
export const gatorTests: TestFormat = {
  claims: (value) => isJsonObject(value) && String(value.apiVersion).startsWith('test.gatekeeper.sh/'),
  load: async () => (await import('./run.ts')).runSuite,
};
