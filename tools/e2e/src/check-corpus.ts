// Gives `usher check` every request of recorded validating corpora, and compares its verdicts with kube-apiserver's:
//
//   node tools/build/run.mjs tools/e2e/src/check-corpus.ts FILE.jsonl...
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseJson, stringifyJson, type Json } from '@usher/json';
import { runUsher, scratch } from '@usher/testing';

interface Answer {
  allowed: boolean;
  message?: string;
  warnings?: string[];
}

interface Case {
  name: string;
  request: Json;
  expect: Answer & { loose?: boolean };
  /** The wording embeds a Go error, so only the verdict and the number of warnings count. */
  loose?: boolean;
}

interface Group {
  group: string;
  manifests: Record<string, string>;
  namespaces?: Record<string, Json>[];
  crds?: Json[];
  cases: Case[];
}

function comparable({ allowed, message, warnings = [] }: Answer, loose = false): string {
  return stringifyJson(
    loose ? { allowed, warnings: warnings.length } : { allowed, message, warnings: [...warnings].sort() },
  );
}

/** What is wrong with each case, or undefined for one that agrees. */
async function disagreements({ manifests, namespaces = [], crds = [], cases }: Group): Promise<(string | undefined)[]> {
  const items = [...namespaces.map((each) => ({ apiVersion: 'v1', kind: 'Namespace', ...each })), ...crds];
  const reviews = cases.map(({ request }) => ({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request }));
  const folder = scratch({
    ...Object.fromEntries(Object.entries(manifests).map(([plugin, text]) => [`policies/${plugin}.yaml`, text])),
    'cluster.json': stringifyJson({ apiVersion: 'v1', kind: 'List', items }),
    'reviews.json': stringifyJson({ apiVersion: 'v1', kind: 'List', items: reviews }, 1),
  });
  const flags = ['--manifests', join(folder, 'policies'), '--cluster-objects', join(folder, 'cluster.json')];
  const { code, stdout, stderr } = await runUsher([
    'check',
    ...flags,
    '--output',
    'json',
    join(folder, 'reviews.json'),
  ]);
  if (code !== 0 && code !== 1) return cases.map(() => `exit code ${code}: ${stderr}`);

  const { results } = JSON.parse(stdout) as { results: Answer[] };
  const wantedCode = cases.every(({ expect }) => expect.allowed) ? 0 : 1;
  return cases.map(({ expect, loose = expect.loose }, index) => {
    const result = results[index];
    const [wanted, got] = [comparable(expect, loose), result && comparable(result, loose)];
    if (wanted !== got) return `expected ${wanted}, got ${got}`;
    return code === wantedCode ? undefined : `expected exit code ${wantedCode}, got ${code}`;
  });
}

const tally = { passed: 0, failed: 0 };
for (const file of process.argv.slice(2)) {
  for (const line of readFileSync(file, 'utf8').split('\n').filter(Boolean)) {
    const group = parseJson(line) as unknown as Group;
    (await disagreements(group)).forEach((fault, index) => {
      tally[fault ? 'failed' : 'passed']++;
      if (fault) console.log(`FAIL ${group.group} / ${group.cases[index]?.name}: ${fault.slice(0, 1000)}`);
    });
  }
}
console.log(`${tally.passed} passed, ${tally.failed} failed`);
process.exitCode = tally.failed || !tally.passed ? 1 : 0;
