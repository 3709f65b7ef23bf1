import type { TestFormat } from '@usher/admission';
import { isJsonObject } from '@usher/json';

const FILE_NAME = /(^|[\\/])kyverno-test\.ya?ml$/;

/** Older suites have no `apiVersion`, and are known by their file's name alone. */
export const kyvernoTests: TestFormat = {
  hiddenFolders: ['.kyverno-test'],
  claims: (value, file) =>
    FILE_NAME.test(file) ||
    (isJsonObject(value) && value.kind === 'Test' && String(value.apiVersion).startsWith('cli.kyverno.io/')),
  load: async () => (await import('./run.ts')).runSuite,
};
