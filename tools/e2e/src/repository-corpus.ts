// Serves each group of recorded corpora with `--policies` and ordinary names, and compares with kube-apiserver's answers:
//
//   node tools/build/run.mjs tools/e2e/src/repository-corpus.ts FILE.jsonl...
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { AdmissionResponse } from '@usher/api';
import { jsonEqual, parseJson, stringifyJson, type Json, type JsonObject } from '@usher/json';
import { STATIC_SUFFIX } from '@usher/manifests';
import { applyPatch, decodePatch } from '@usher/patch';
import { documents, replaceFile, scratch, startUsher, until } from '@usher/testing';
import { boundPolicy, rule } from './test-support/cluster.ts';

interface Case {
  name: string;
  request: JsonObject;
  expect: { allowed: boolean; code?: number; message?: string; warnings?: string[]; object?: Json; loose?: boolean };
  /** The wording embeds a Go error, so only the verdict and the number of warnings count. */
  loose?: boolean;
}

interface Group {
  group: string;
  manifests: Record<string, string>;
  namespaces?: JsonObject[];
  crds?: Json[];
  needsApiserver?: boolean;
  cases: Case[];
}

const MARKER = { group: 'markers.example.com', version: 'v1', resource: 'markers' };

/** Its denial says which group is live. */
const marker = (index: number): string =>
  documents(
    ...boundPolicy('marker', rule(MARKER.group, [MARKER.resource]), {
      validations: [{ expression: 'false', message: `group ${index}.` }],
    }),
  );

const file = join(scratch({ 'all.yaml': marker(-1) }), 'all.yaml');
const usher = await startUsher(['serve', '--policies', file]);

async function review(request: object): Promise<AdmissionResponse> {
  const body = stringifyJson({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request } as Json);
  return (await usher.call('/admit', { body })).body.response;
}

async function install({ manifests, namespaces = [], crds = [] }: Group, index: number): Promise<void> {
  const known = [...namespaces.map((each) => ({ apiVersion: 'v1', kind: 'Namespace', ...each })), ...crds];
  replaceFile(
    file,
    [...Object.values(manifests), ...known.map((each) => stringifyJson(each)), marker(index)].join('\n---\n'),
  );
  const kind = { group: MARKER.group, version: 'v1', kind: 'Marker' };
  const request = { uid: 'marker', kind, resource: MARKER, operation: 'CREATE', userInfo: {}, object: {} };
  await until(async () => JSON.stringify(await review(request)).includes(`group ${index}.`), 10_000);
}

async function disagreement({ request, expect, loose = expect.loose }: Case): Promise<string | undefined> {
  const { allowed, status, warnings, patch } = await review(request);
  const object = patch
    ? applyPatch(request.object as JsonObject, decodePatch(Buffer.from(patch, 'base64').toString()))
    : request.object;
  const comparable = ({ allowed, code, message, warnings = [], object }: Case['expect']): Json => ({
    allowed,
    code: allowed ? null : (code ?? null),
    message: allowed || loose ? null : (message ?? null),
    warnings: loose ? warnings.length : warnings.toSorted(),
    object: (expect.object && object) ?? null,
  });
  const [wanted, got] = [comparable(expect), comparable({ allowed, ...status, warnings, object })];
  return jsonEqual(wanted, got) ? undefined : `expected ${stringifyJson(wanted)}, got ${stringifyJson(got)}`;
}

const lines = process.argv.slice(2).flatMap((path) => readFileSync(path, 'utf8').split('\n').filter(Boolean));
const tally = { passed: 0, failed: 0, needACluster: 0 };
for (const [index, line] of lines.entries()) {
  const group = parseJson(line.replaceAll(STATIC_SUFFIX, '')) as unknown as Group;
  if (group.needsApiserver) {
    tally.needACluster += group.cases.length;
    continue;
  }
  const unloaded = await install(group, index).catch(() => `not loaded: ${JSON.stringify(usher.logs().at(-1))}`);
  for (const each of group.cases) {
    const fault = unloaded ?? (await disagreement(each));
    tally[fault ? 'failed' : 'passed']++;
    if (fault) console.log(`FAIL ${group.group} / ${each.name}: ${fault.slice(0, 1000)}`);
  }
}
await usher.stop();
console.log(`${tally.passed} passed, ${tally.failed} failed, ${tally.needACluster} need a cluster`);
process.exit(tally.failed || !tally.passed ? 1 : 0);
