import { isJsonObject, parseJson, type Json } from '@usher/json';
import type { Status, WebhookFailure } from '@usher/api';
import { isBase64 } from '@usher/manifests';

export type ReviewVersion = 'v1' | 'v1beta1';

/** A webhook's checked answer. */
export interface Answer {
  readonly allowed: boolean;
  readonly status: Status;
  /** The text of the patch; empty when there is none. */
  readonly patch: string;
  readonly patchType: string | undefined;
  readonly warnings: readonly string[];
  readonly auditAnnotations: Readonly<Record<string, string>>;
}

export interface Expected {
  readonly uid: string;
  readonly version: ReviewVersion;
  readonly mutating: boolean;
}

/** Checks an answer as kube-apiserver does. */
export function readAnswer(body: string, expected: Expected): Answer | WebhookFailure {
  let review: DecodedReview;
  try {
    review = decodeReview(body, expected.version);
  } catch (error) {
    if (!(error instanceof Undecodable)) throw error;
    return { error: `failed to call webhook: ${error.message}`, code: 503 };
  }
  const { response } = review;
  if (!response) return invalid('webhook response was absent');
  if (expected.version === 'v1beta1') return { ...response, patchType: 'JSONPatch' };
  const problem = checkV1(review, response, expected);
  return problem ? invalid(problem) : response;
}

function invalid(problem: string): WebhookFailure {
  return { error: `received invalid webhook response: ${problem}`, code: 503 };
}

function checkV1(review: DecodedReview, response: DecodedResponse, { uid, mutating }: Expected): string | undefined {
  const { apiVersion, kind } = review;
  const { patch, patchType } = response;
  if (response.uid !== uid) return `expected response.uid="${uid}", got ${JSON.stringify(response.uid)}`;
  if (apiVersion !== 'admission.k8s.io/v1' || kind !== 'AdmissionReview') {
    const got = `${apiVersion.includes('/') ? '' : '/'}${apiVersion}, Kind=${kind}`;
    return `expected webhook response of admission.k8s.io/v1, Kind=AdmissionReview, got ${got}`;
  }
  if (!mutating) {
    if (patch) return 'validating webhook may not return response.patch';
    return patchType === undefined ? undefined : 'validating webhook may not return response.patchType';
  }
  if (patch && patchType === undefined) return 'webhook returned response.patch but not response.patchType';
  if (!patch && patchType !== undefined) return 'webhook returned response.patchType but not response.patch';
  return patchType === '' ? 'webhook returned invalid response.patchType of ""' : undefined;
}

type DecodedResponse = Answer & { readonly uid: string };

interface DecodedReview {
  readonly apiVersion: string;
  readonly kind: string;
  readonly response: DecodedResponse | undefined;
}

/** The answer does not fit upstream's Go types. A string `"false"` must not pass for a boolean. */
class Undecodable extends Error {}

function decodeReview(body: string, version: ReviewVersion): DecodedReview {
  let parsed: Json;
  try {
    parsed = parseJson(body);
  } catch {
    throw new Undecodable(body === '' ? '0-length response' : 'the response is not valid JSON');
  }
  const review = object(parsed, 'the response') ?? {};
  const [apiVersion, kind] = [string(review.apiVersion, 'apiVersion') ?? '', string(review.kind, 'kind') ?? ''];
  const other = `admission.k8s.io/${version === 'v1' ? 'v1beta1' : 'v1'}`;
  if (apiVersion === other && (kind === 'AdmissionReview' || kind === '')) {
    throw new Undecodable(`the response is an AdmissionReview of ${other}, but the request was ${version}`);
  }
  const response = object(review.response, 'response');
  return { apiVersion, kind, response: response && decodeResponse(response) };
}

function decodeResponse(response: Fields): DecodedResponse {
  const annotations = Object.entries(object(response.auditAnnotations, 'response.auditAnnotations') ?? {});
  return {
    uid: string(response.uid, 'response.uid') ?? '',
    allowed: boolean(response.allowed, 'response.allowed') ?? false,
    status: decodeStatus(object(response.status, 'response.status') ?? {}),
    patch: decodeBase64(string(response.patch, 'response.patch') ?? ''),
    patchType: string(response.patchType, 'response.patchType'),
    warnings: list(response.warnings, 'response.warnings')?.map((each) => string(each, 'a warning') ?? '') ?? [],
    auditAnnotations: Object.fromEntries(annotations.map(([key, each]) => [key, string(each, 'an annotation') ?? ''])),
  };
}

/** Keeps only what kube-apiserver can decode in turn, since a denial's status is passed on to it. */
function decodeStatus(status: Fields): Status {
  const details = object(status.details, 'response.status.details');
  const causes = list(details?.causes, 'response.status.details.causes');
  return {
    ...strings(status, ['status', 'reason', 'message']),
    code: int32(status.code, 'response.status.code'),
    ...(details && {
      details: {
        ...strings(details, ['name', 'group', 'kind', 'uid']),
        retryAfterSeconds: int32(details.retryAfterSeconds, 'response.status.details.retryAfterSeconds'),
        causes: causes?.map((cause) => strings(object(cause, 'a cause') ?? {}, ['reason', 'message', 'field'])),
      },
    }),
  };
}

function strings(fields: Fields, keys: readonly string[]): Record<string, string> {
  const entries = keys.map((key) => [key, string(fields[key], `${key} in response.status`)]);
  return Object.fromEntries(entries.filter(([, value]) => value));
}

/** Node's decoder skips what it does not understand; Go's refuses it. */
function decodeBase64(encoded: string): string {
  if (!isBase64(encoded)) throw new Undecodable('illegal base64 data in response.patch');
  return Buffer.from(encoded, 'base64').toString();
}

type Fields = Partial<Record<string, Json>>;

/** As in Go, null stands for an absent value of any type. */
function typed<T>(
  name: string,
  fits: (value: Json) => boolean,
): (value: Json | undefined, at: string) => T | undefined {
  return (value, at) => {
    if (value === undefined || value === null) return undefined;
    if (!fits(value)) throw new Undecodable(`${at} is not ${name}`);
    return value as T;
  };
}

const object = typed<Fields>('an object', isJsonObject);
const list = typed<Json[]>('a list', Array.isArray);
const string = typed<string>('a string', (value) => typeof value === 'string');
const boolean = typed<boolean>('a boolean', (value) => typeof value === 'boolean');
const int32 = typed<number>('a 32-bit integer', (value) => typeof value === 'number' && (value | 0) === value);
