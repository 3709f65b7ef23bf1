import { documents, scratch, startUsher } from '@usher/testing';
import { loadAll } from 'js-yaml';
import { compare, FIGURES_HEAD, figuresRow } from '../compare.ts';
import type { Section } from '../section.ts';
import { reviewLoad, type Server } from '../servers.ts';
import { TWELVE_RULES } from '../workloads.ts';

interface Manifest {
  kind: string;
  metadata: { name: string };
  spec: { validations?: unknown };
}

function asKyvernoPolicies(): string {
  const policies = (loadAll(TWELVE_RULES) as (Manifest | null)[]).filter(
    (each) => each?.spec.validations,
  ) as Manifest[];
  return documents(
    ...policies.map((each) => ({ ...each, apiVersion: 'policies.kyverno.io/v1', kind: 'ValidatingPolicy' })),
  );
}

export const kyverno: Section = {
  name: 'kyverno',
  title: "Kyverno's policies",
  method: 'The twelve Pod rules as ValidatingAdmissionPolicies, and with the same specs as ValidatingPolicies.',
  programs: ['wrk'],

  async run(bench) {
    const serve = async (text: string): Promise<Server> => {
      const usher = await startUsher(['serve', '--policies', scratch({ 'policies.yaml': text })], { tls: bench.tls });
      return { url: usher.url, call: usher.call, route: '/validate', processes: [usher] };
    };
    const [native, foreign] = [await serve(TWELVE_RULES), await serve(asKyvernoPolicies())];
    const all = await compare(
      [
        await reviewLoad("Kubernetes', allowed", native),
        await reviewLoad("Kyverno's, allowed", foreign),
        await reviewLoad("Kubernetes', denied", native, 'denied'),
        await reviewLoad("Kyverno's, denied", foreign, 'denied'),
      ],
      { ...bench, seconds: 1, warmUpSeconds: 2 * bench.warmUpSeconds, rounds: 5 * bench.rounds - 4 },
    );
    const [nativeAllowed, allowed, nativeDenied, denied] = all;
    return {
      tables: [[['Policies', ...FIGURES_HEAD], ...all.map(figuresRow)]],
      targets: [
        { verdict: 'allowed', value: allowed.cpuMicros / nativeAllowed.cpuMicros },
        { verdict: 'denied', value: denied.cpuMicros / nativeDenied.cpuMicros },
      ].map(({ verdict, value }) => ({
        what: `CPU of Kyverno's policies ÷ Kubernetes', ${verdict}`,
        value,
        bound: 'at most',
        limit: 1.1,
        unit: '×',
      })),
    };
  },
};
