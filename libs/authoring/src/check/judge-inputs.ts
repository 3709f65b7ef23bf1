import { extended } from '@usher/basics';
import { formatProblem, isError } from '@usher/manifests';
import { groupVersion, type Fault } from '@usher/objects';
import { isReview, problemAt, requestOf, type Locate, type Place } from '../entries.ts';
import type { Policies } from '../policies.ts';
import { faultProblem } from './faults.ts';
import { openInputs, type Inputs } from './inputs.ts';
import { judgeObject, judgeRequest, manifestOf, typeFault, type Attempt, type Manifest } from './judge.ts';
import { doubtAbout } from './plurals.ts';
import { summarize } from './summarize.ts';
import type { Tally } from './tally.ts';

/** The flags that describe a request, as they were given. */
export interface RequestFlags {
  operation?: Attempt['operation'];
  oldObject?: string;
  user?: string;
  group?: string[];
  namespace?: string;
}

/** Finds the old state of each object by its kind and name. */
async function readOldObjects({
  oldObject,
  namespace = 'default',
}: RequestFlags): Promise<(object: Manifest) => Manifest | undefined> {
  if (oldObject === undefined) return () => undefined;
  const keyOf = ({ apiVersion, kind, metadata }: Manifest): string =>
    [groupVersion(apiVersion).group, kind, metadata.namespace || namespace, metadata.name].join('/');
  const objects = new Map<string, Manifest>();
  const problems = [];
  for await (const input of (await openInputs([oldObject])).read()) {
    if ('problem' in input && isError(input.problem)) problems.push(input.problem);
    if (!('value' in input) || isReview(input.value)) continue;
    const object = manifestOf(input.value, true);
    if (typeof object === 'string') problems.push(problemAt(input.locate(), object));
    else objects.set(keyOf(object), object);
  }
  if (problems.length) throw new Error(problems.map(formatProblem).join('\n'));
  return (object) => objects.get(keyOf(object));
}

export async function judgeInputs(
  policies: Policies,
  inputs: Inputs,
  attempt: Attempt,
  flags: RequestFlags,
  tally: Tally,
): Promise<void> {
  const { explain } = attempt;
  const { cluster } = policies;
  const oldStateOf = await readOldObjects(flags);
  const firstGuessed = new Map<string, Place>();
  let hasUpdate = false;

  /** Gives the reason, if it cannot. */
  async function judge(object: Manifest, locate: Locate): Promise<string | undefined> {
    const { apiVersion, kind } = object;
    const unserved = typeFault(apiVersion, kind);
    if (unserved && !(cluster.client && (await cluster.typeOf(apiVersion, kind).catch(() => undefined))?.served))
      return unserved;
    const oldObject = oldStateOf(object);
    if (flags.oldObject !== undefined && !oldObject && flags.operation) {
      return `${flags.oldObject} has no object of this kind, namespace and name`;
    }
    hasUpdate ||= oldObject !== undefined;
    const operation = oldObject ? 'UPDATE' : attempt.operation;
    const faults: Fault[] = [];
    const onFault = (fault: Fault): void => void faults.push(fault);
    const judgements = await judgeObject(policies, object, extended(attempt, { operation, oldObject, onFault }));

    const problems = faults.map((fault) => faultProblem(fault, object, locate));
    for (const problem of problems) tally.problem(problem);
    if (!problems.some(isError)) await tally.add(summarize(policies, judgements, { locate, explain }));
    const type = `${apiVersion} ${kind}`;
    if (cluster.guesses.has(type) && !firstGuessed.has(type)) firstGuessed.set(type, locate());
  }

  for await (const input of inputs.read()) {
    if ('note' in input) tally.note(input.note);
    else if ('problem' in input) tally.problem(input.problem);
    else if (isReview(input.value)) {
      const { value, locate } = input;
      const request = requestOf(value);
      if (typeof request === 'string') tally.problem(problemAt(locate(), request));
      else
        await tally.add(
          summarize(policies, [await judgeRequest(policies, request, 'admit', explain)], { locate, explain }),
        );
      if (flags.oldObject ?? flags.operation ?? flags.user ?? flags.group ?? flags.namespace) {
        tally.note(
          'an AdmissionReview is judged as it stands: the flags that describe a request apply to objects only',
        );
      }
    } else {
      const object = manifestOf(input.value, true);
      const refusal = typeof object === 'string' ? object : await judge(object, input.locate);
      if (refusal) tally.problem(problemAt(input.locate(), refusal));
    }
  }

  for (const [type, place] of firstGuessed) {
    const doubt = doubtAbout(cluster.guesses.get(type)!, policies);
    if (doubt) tally.problem({ ...place, field: '', ...doubt });
  }
  if (flags.oldObject !== undefined && !flags.operation && !hasUpdate) {
    const message = 'no object here has the kind, namespace and name of one that is checked';
    tally.problem(problemAt({ file: flags.oldObject, line: 1, column: 1 }, message));
  }
}
