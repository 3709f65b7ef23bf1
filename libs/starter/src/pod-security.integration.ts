// kube-apiserver's own PodSecurity plugin is the judge of what `usher init` writes.
import { join } from 'node:path';
import { documents, podRequest, runUsher, scratch, sharedApiServer, type Answer, type ApiClient } from '@usher/testing';
import fc from 'fast-check';
import { beforeAll, expect, it } from 'vitest';
import { LEVELS, repositoryFiles, type Level } from './repository.ts';
import { containerContext, randomPods } from './test-support/pods.ts';

/** How the plugin names each control in a denial. */
const CONTROLS: Record<Level, Record<string, string>> = {
  baseline: {
    'baseline-host-process': 'hostProcess',
    'baseline-host-namespaces': 'host namespaces',
    'baseline-privileged': 'privileged',
    'baseline-capabilities': 'non-default capabilities',
    'baseline-host-path': 'hostPath volumes',
    'baseline-host-ports': 'hostPort',
    'baseline-host-probes': 'probe or lifecycle host',
    'baseline-apparmor': 'forbidden AppArmor profiles?',
    'baseline-selinux': 'seLinuxOptions',
    'baseline-proc-mount': 'procMount',
    'baseline-seccomp': 'seccompProfile',
    'baseline-sysctls': 'forbidden sysctls',
  },
  restricted: {
    'restricted-volume-types': 'restricted volume types',
    'restricted-privilege-escalation': 'allowPrivilegeEscalation != false',
    'restricted-run-as-non-root': 'runAsNonRoot != true',
    'restricted-run-as-user': 'runAsUser=0',
    'restricted-seccomp-required': 'seccompProfile',
    'restricted-drop-capabilities': 'unrestricted capabilities',
  },
};

interface Verdict {
  allowed: boolean;
  /** Those of the level itself. */
  broken: string[];
}

let api: ApiClient;
beforeAll(async () => void (api = await sharedApiServer()), 200_000);

const enforcing = (level: Level) =>
  api.newNamespace({
    'pod-security.kubernetes.io/enforce': level,
    'pod-security.kubernetes.io/enforce-version': 'v1.34',
  });

function pluginsVerdict(level: Level, { status, body }: Answer): Verdict {
  if (status < 300) return { allowed: true, broken: [] };
  expect(body.message).toContain('violates PodSecurity');
  const named = Object.entries(CONTROLS[level]).filter(([, words]) =>
    new RegExp(`(": |\\), )${words} \\(`).test(body.message),
  );
  return { allowed: false, broken: named.map(([policy]) => policy).sort() };
}

async function ushersVerdicts(level: Level, inputs: object[]): Promise<Verdict[]> {
  const policies = join(scratch(Object.fromEntries(repositoryFiles(level))), 'policies');
  const { stdout, stderr } = await runUsher(['check', '--policies', policies, '-o', 'json', '-'], {
    input: documents(...inputs),
  });
  expect(stderr).toBe('');
  return JSON.parse(stdout).results.map(({ allowed, violations }) => ({
    allowed,
    broken: violations.flatMap(({ policy }) => (policy.startsWith(level) ? policy : [])).sort(),
  }));
}

async function inLanes<T, R>(items: T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  for (let start = 0; start < items.length; start += 16) {
    results.push(...(await Promise.all(items.slice(start, start + 16).map(work))));
  }
  return results;
}

it.each(LEVELS)(
  'the %s policies and the plugin find the same controls broken in 2,000 Pods',
  async (level) => {
    const pods = randomPods(2000, 15);
    const path = `/api/v1/namespaces/${await enforcing(level)}/pods?dryRun=All`;
    const wanted = await inLanes(pods, async (body) => pluginsVerdict(level, await api.call(path, { body })));
    const got = await ushersVerdicts(level, pods);
    const differing = pods.flatMap((pod, index) =>
      JSON.stringify(got[index]) === JSON.stringify(wanted[index])
        ? []
        : [{ pod: JSON.stringify(pod), got: got[index], wanted: wanted[index] }],
    );
    expect(differing.slice(0, 3)).toEqual([]);

    const written = [...repositoryFiles(level).keys()].flatMap(
      (name) => name.match(`^policies/(${level}-.*)\\.yaml`)?.[1] ?? [],
    );
    expect([...new Set(wanted.flatMap(({ broken }) => broken))].sort()).toEqual(written.sort());
    expect(wanted.filter(({ allowed }) => allowed).length).toBeGreaterThan(100);
  },
  300_000,
);

it.each(LEVELS)('they agree on ephemeral containers at the %s level', async (level) => {
  const path = `/api/v1/namespaces/${await enforcing(level)}/pods`;
  const spec = {
    hostUsers: false,
    securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
    containers: [
      {
        name: 'app',
        image: 'app:1',
        securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
      },
    ],
  };
  const { body: oldObject } = await api.call(path, { body: { metadata: { name: 'web' }, spec } });
  const pods = fc.sample(fc.noBias(containerContext), { numRuns: 100, seed: 15 }).map((securityContext) => ({
    ...oldObject,
    spec: { ...oldObject.spec, ephemeralContainers: [{ name: 'debug', image: 'shell:1', securityContext }] },
  }));
  const wanted = await inLanes(pods, async (body) =>
    pluginsVerdict(level, await api.call(`${path}/web/ephemeralcontainers?dryRun=All`, { method: 'PUT', body })),
  );
  const reviews = pods.map((pod) => ({
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    request: podRequest(pod, { operation: 'UPDATE', subResource: 'ephemeralcontainers', oldObject }),
  }));
  expect(await ushersVerdicts(level, reviews)).toEqual(wanted);
  expect(new Set(wanted.map(({ allowed }) => allowed)).size).toBe(2);
});
