// Replays traffic through two configurations. It keeps counts and a few examples, so memory does not grow with it.
import { fullName, type Decision } from '@usher/admission';
import type { AdmissionRequest } from '@usher/api';
import { shortened } from '@usher/basics';
import { defaultsOf } from '@usher/dialects';
import { authorizationPoliciesOf } from '@usher/dialects/usher';
import { canonicalJson } from '@usher/json';
import { openCluster } from '@usher/kube';
import { isError, type Position, type Problem } from '@usher/manifests';
import type { Sources } from '@usher/sources';
import { describeSubject } from '../check/result.ts';
import { subjectOf } from '../check/summarize.ts';
import { knownCluster, readClusterFile } from '../cluster.ts';
import { problemAt, readEntries, requestOf } from '../entries.ts';
import { displayName, listFiles } from '../files.ts';
import { assumptions, readPolicies, startPolicies, type Policies } from '../policies.ts';
import { compareOutcomes, sameOutcome, type Change } from './compare.ts';
import { pairingWrites } from './writes.ts';

/** Named as the flags of `usher diff`. */
export interface DiffOptions extends Sources {
  candidate?: string | string[];
  candidatePolicies?: string | string[];
  kubeconfig?: string;
  inCluster?: boolean;
  clusterObjects?: string;
  readSecrets?: boolean;
  examples: number;
}

export interface Example extends Pick<Change, 'before' | 'after'> {
  position: Position;
  request: string;
}

export interface ChangeGroup extends Pick<Change, 'policy' | 'type'> {
  count: number;
  examples: Example[];
}

export interface DiffReport {
  summary: Record<'reviews' | 'different' | 'newlyDenied' | 'newlyAllowed' | 'cut' | 'errors', number>;
  changes: ChangeGroup[];
  notes: string[];
}

function describeRequest(request: AdmissionRequest): string {
  const { operation, subResource, userInfo } = request;
  const user = userInfo?.username ? ` by ${userInfo.username}` : '';
  return shortened(
    `${operation} ${describeSubject(subjectOf(request))}${subResource ? ` (${subResource})` : ''}${user}`,
  );
}

class Replay {
  readonly summary = { reviews: 0, different: 0, newlyDenied: 0, newlyAllowed: 0, cut: 0, errors: 0 };
  readonly groups = new Map<string, ChangeGroup>();
  readonly leftOut = new Set<string>();
  records = 0;
  readonly #writeOf = pairingWrites();
  readonly #sides: readonly [Policies, Policies];
  readonly #examples: number;

  constructor(sides: readonly [Policies, Policies], examples: number) {
    this.#sides = sides;
    this.#examples = examples;
  }

  async add(request: AdmissionRequest, position: Position, route: unknown): Promise<void> {
    const write = this.#writeOf(request, route);
    const isFirst = (what: string): boolean => !write.has(what) && Boolean(write.add(what));
    const count = (what: keyof Replay['summary']): void => void (isFirst(what) && this.summary[what]++);
    this.records++;
    count('reviews');
    const plain = await this.#review(request);
    for (const { leftOut } of plain) for (const hook of leftOut) this.leftOut.add(fullName(hook));
    if (sameOutcome(...plain)) return;

    // Only a trace tells whose patch it was.
    const mutated = plain.some(({ object }) => object !== (request.object ?? null));
    const [before, after] = mutated ? await this.#review(request, 'changes') : plain;
    count('different');
    if (before.allowed !== after.allowed) count(after.allowed ? 'newlyAllowed' : 'newlyDenied');
    for (const { policy, type, ...texts } of compareOutcomes(request, before, after)) {
      const key = `${policy} ${type}`;
      if (!isFirst(key)) continue;
      const group = this.groups.get(key) ?? { policy, type, count: 0, examples: [] };
      this.groups.set(key, group);
      if (++group.count <= this.#examples)
        group.examples.push({ position, request: describeRequest(request), ...texts });
    }
  }

  async #review(request: AdmissionRequest, trace?: 'changes'): Promise<[Decision, Decision]> {
    const [current, candidate] = this.#sides;
    const context = { skipWebhooks: true, trace };
    return [
      await current.engine.review(request, 'admit', context),
      await candidate.engine.review(request, 'admit', context),
    ];
  }
}

async function replayPath(replay: Replay, path: string, onProblem: (problem: Problem) => void): Promise<void> {
  const { summary } = replay;
  const before = replay.records + summary.errors;
  const refuse = (problem: Problem, cut = false): void => {
    summary[cut ? 'cut' : 'errors']++;
    onProblem(problem);
  };
  for (const file of await listFiles(path)) {
    for await (const entry of readEntries(file)) {
      if ('problem' in entry) {
        if (isError(entry.problem)) refuse(entry.problem, entry.cut);
        continue;
      }
      const request = requestOf(entry.value);
      if (typeof request === 'string') refuse(problemAt(entry.locate(), request));
      else await replay.add(request, entry.locate(), (entry.value as { route?: unknown }).route);
    }
  }
  if (replay.records + summary.errors === before) {
    refuse(problemAt({ file: displayName(path), line: 1, column: 1 }, 'there is no review to replay'));
  }
}

/** Rejects when it cannot start. A line that cannot be read goes to `onProblem`, and the rest still counts. */
export async function diffTraffic(
  paths: readonly string[],
  options: DiffOptions,
  onProblem: (problem: Problem) => void,
): Promise<DiffReport> {
  if (!options.candidate && !options.candidatePolicies) throw new Error('give --candidate-policies or --candidate');
  // An exception that expires during the run must not look like a difference.
  const { now = Date.now() } = options;
  const current = await readPolicies({ ...options, now });
  const sources = { manifests: options.candidate, policies: options.candidatePolicies };
  const candidate = await readPolicies({ ...defaultsOf(options), ...sources, now });
  // A missing file is named before the others take their time.
  for (const path of paths) await listFiles(path);
  const cluster = knownCluster(await readClusterFile(options.clusterObjects), await openCluster(options), options);
  const sides = [await startPolicies(current, cluster), await startPolicies(candidate, cluster)] as const;
  try {
    const replay = new Replay(sides, options.examples);
    for (const path of paths) await replayPath(replay, path, onProblem);

    const notes = [...new Set(sides.flatMap(assumptions))];
    if (replay.leftOut.size)
      notes.push(
        `webhooks are not called, nor are registries, and these were left out: ${[...replay.leftOut].join(', ')}`,
      );
    if (
      canonicalJson(authorizationPoliciesOf(current.configuration)) !==
      canonicalJson(authorizationPoliciesOf(candidate.configuration))
    ) {
      notes.push(
        'the authorization policies differ too, which recorded admission traffic cannot show: see `usher test`',
      );
    }
    const changes = [...replay.groups].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, group]) => group);
    return { summary: replay.summary, changes, notes };
  } finally {
    await Promise.all([...sides.map((side) => side.close()), cluster.client?.close()]);
  }
}
