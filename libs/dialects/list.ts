import type { Dialect, DialectFlag, TestFormat } from '@usher/admission';
import type { FormatEntry } from '@usher/manifests';
import { failurePolicyFlag, type GatekeeperSettings } from './gatekeeper/flags.ts';
import { gatorTests } from './gatekeeper/suites/index.ts';
import { kubernetes } from './kubernetes/dialect.ts';
import { kubewarden } from './kubewarden/dialect.ts';
import { kyvernoTests } from './kyverno/suites/index.ts';
import { usher } from './usher/dialect.ts';

/** A dialect that is not `present` is imported by `load` when a document or a resource of its groups is met. */
export type DialectEntry = FormatEntry<Dialect> & {
  readonly present?: Dialect;
  /** The test files of its own tools, which `usher test` runs too. */
  readonly tests?: TestFormat;
  readonly flags?: readonly DialectFlag[];
};

/** The values of the entries' flags. */
export type DialectSettings = GatekeeperSettings;

const inManifests = (present: Dialect, ...groups: string[]): DialectEntry => ({
  name: present.name,
  groups,
  inManifests: true,
  present,
  load: async () => present,
});

/** Every policy format, in the order in which their stages of one place and tier run. */
export const ENTRIES: DialectEntry[] = [
  inManifests(kubernetes, 'admissionregistration.k8s.io'),
  inManifests(kubewarden, 'policies.kubewarden.io'),
  {
    name: 'kyverno',
    groups: ['policies.kyverno.io', 'kyverno.io'],
    load: async () => (await import('./kyverno/dialect.ts')).kyverno,
    tests: kyvernoTests,
  },
  {
    name: 'gatekeeper',
    groups: ['templates', 'constraints', 'mutations', 'expansion', 'config', 'syncset', 'externaldata'].map(
      (name) => `${name}.gatekeeper.sh`,
    ),
    load: async () => (await import('./gatekeeper/dialect.ts')).gatekeeper,
    tests: gatorTests,
    flags: [failurePolicyFlag],
  },
  inManifests(usher, 'usher'),
];
