import { createHash } from 'node:crypto';
import type { AdmissionRequest, AdmissionResponse } from '@usher/api';
import { setOwn, stringifyJson } from '@usher/json';
import { diff } from '@usher/patch';
import type { Decision } from './decision.ts';
import type { Phase } from './plan.ts';

/** kube-apiserver's limits, in characters: for an audit key, for all warnings, and for each once they pass that. */
const MAX_KEY_LENGTH = 63;
const MAX_WARNINGS_LENGTH = 4096;
const CUT_WARNING_LENGTH = 256;

/** The cap of later releases of kube-apiserver. It keeps an audit event from growing with the number of policies. */
const MAX_AUDITED_FAILURES = 50;

/** Upstream logs a webhook's patch only from audit level Request, but a backend's annotations from Metadata. */
const PATCH_KEY_PREFIX = 'patch.webhook.admission.k8s.io/';

/** All that an answer is made from. */
export type Outcome = Omit<Decision, 'hooks'>;

/** The answer to a review. For `mutate` and `validate`, it is put in a form that kube-apiserver keeps. */
export function buildResponse(
  request: AdmissionRequest,
  outcome: Outcome,
  phase: Phase,
  version: string,
): AdmissionResponse {
  const { allowed, status, warnings, auditAnnotations, object } = outcome;
  const intact = phase === 'admit';
  const response: AdmissionResponse = { uid: request.uid, allowed };
  if (status) response.status = status;
  if (allowed && request.object && object !== request.object) {
    response.patchType = 'JSONPatch';
    response.patch = Buffer.from(stringifyJson(diff(request.object, object))).toString('base64');
  }
  if (warnings.length > 0) response.warnings = intact ? [...warnings] : survivingWarnings(warnings);
  if (!intact) response.auditAnnotations = { 'config-version': version };
  if (auditAnnotations.size > 0) {
    const annotations = (response.auditAnnotations ??= {});
    for (const [key, value] of auditAnnotations) {
      if (intact) setOwn(annotations, key, value);
      else if (!key.startsWith(PATCH_KEY_PREFIX)) annotations[survivingKey(key)] = value;
    }
  }
  if (!intact && outcome.violations.length > 1) addAuditedFailures(response, outcome);
  return response;
}

/** Upstream's key holds only the first, which would hide the others from someone trying policies out. */
function addAuditedFailures({ auditAnnotations }: AdmissionResponse, { violations }: Outcome): void {
  const audited = violations.filter(({ binding, actions }) => binding !== undefined && actions.includes('Audit'));
  if (!auditAnnotations || audited.length < 2) return;
  auditAnnotations['audited-failures'] = JSON.stringify(
    audited
      .slice(0, MAX_AUDITED_FAILURES)
      .map(({ message, hook, binding }) => ({ message, policy: hook?.name, binding })),
  );
}

/** `prefix/name` becomes `prefix_name`. A prefix is a DNS name and has no `_`, so different keys stay different. */
export function survivingKey(key: string): string {
  const plain = key.replace('/', '_');
  const isValid = /^[a-z0-9]([\w.-]*[a-z0-9])?$/i.test(plain);
  if (isValid && plain.length <= MAX_KEY_LENGTH && plain !== key) return plain;

  // Both ends are kept, since they name the hook and the key. The digest stands in for what is lost.
  const digest = createHash('sha256').update(key).digest('hex').slice(0, 10);
  const safe = plain.replace(/[^\w.-]/g, '-');
  const head = safe.slice(0, 26).replace(/^[_.-]+/, '');
  const tail = safe
    .slice(26)
    .slice(-25)
    .replace(/[_.-]+$/, '');
  return [head, digest, tail].filter(Boolean).join('-');
}

/** The server would drop a warning with a control character, and all after the limit, without a word. */
function survivingWarnings(warnings: readonly string[]): string[] {
  const lines = [...new Set(warnings.map((text) => text.replace(/\p{Cc}[\p{Cc} ]*/gu, ' ')))];
  if (lengthOf(lines) <= MAX_WARNINGS_LENGTH) return lines;

  const share = Math.max(CUT_WARNING_LENGTH, Math.floor(MAX_WARNINGS_LENGTH / lines.length));
  const cut = lines.map((line) => shorten(line, share));
  if (lengthOf(cut) <= MAX_WARNINGS_LENGTH) return cut;

  // The room of one warning is kept for the count.
  let room = MAX_WARNINGS_LENGTH - CUT_WARNING_LENGTH;
  const kept = cut.filter((line) => (room -= lengthOf([line])) >= 0);
  return [...kept, `${cut.length - kept.length} more warnings do not fit in kube-apiserver's limit`];
}

const lengthOf = (lines: readonly string[]): number => lines.reduce((sum, line) => sum + [...line].length, 0);

function shorten(line: string, length: number): string {
  const characters = [...line];
  return characters.length <= length ? line : `${characters.slice(0, length - 1).join('')}…`;
}
