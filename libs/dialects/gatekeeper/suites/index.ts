import type { TestFormat } from '@usher/admission';
import { isJsonObject } from '@usher/json';

export const gatorTests: TestFormat = {
  claims: (value) =>
    isJsonObject(value) && value.kind === 'Suite' && String(value.apiVersion).startsWith('test.gatekeeper.sh/'),
  load: async () => (await import('./run.ts')).runSuite,
};
