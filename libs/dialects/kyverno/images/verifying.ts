import { addTime, after, describeFault, isSampled, LeftOut, runSteps } from '@usher/admission';
import type { Review, Stage } from '@usher/admission';
import { CelError } from '@usher/cel';
import { requestFor } from '../unit.ts';
import type { Objection } from '../validate.ts';
import { cannotJudge, joined, judge, object } from '../validating.ts';
import { ImageActivation } from './activation.ts';
import { VERIFIER } from './library.ts';
import type { ImageUnit } from './unit.ts';
import { isPinned, pinned, shown, type Evidence } from './verifier.ts';

/** What the policies of one request have found. */
interface Findings {
  /** By the policies' kind, so that a namespace's own policy vouches for nothing to the cluster's. */
  readonly evidence: Map<string, Evidence>;
  /** Policies that have passed, if each of their images turns out to be verified. */
  readonly requiring: ImageActivation[];
  isAnyLeftOut: boolean;
}

export function verifyingStage(units: readonly ImageUnit[]): Stage<ImageUnit> {
  return {
    name: 'Kyverno image verification',
    phase: 'validate',
    place: 'policies',
    units,
    run(review, candidates) {
      const findings: Findings = { evidence: new Map(), requiring: [], isAnyLeftOut: false };
      const judged = runSteps(review, candidates, (_, unit) => verify(review, unit, findings));
      return after(judged, () => {
        for (const activation of findings.requiring) enforceRequired(review, activation, findings);
        review.commit();
      });
    },
    answer: (denials) => ({ message: joined(denials) }),
  };
}

function verify(review: Review, unit: ImageUnit, findings: Findings): void {
  const request = requestFor(review, unit);
  if (request === undefined) return;
  if (typeof request === 'string') return cannotJudge(review, unit, request);
  const { kind, spec } = unit.policy;
  const evidence: Evidence = findings.evidence.get(kind) ?? new Map();
  findings.evidence.set(kind, evidence);
  const started = review.isReal && isSampled(unit.activity) ? performance.now() : undefined;
  try {
    const activation = new ImageActivation(review, request, unit, evidence);
    const passed = judge(review, unit, activation, {
      first: () => checkDigests(review, activation),
      causes: () => activation[VERIFIER].causes(),
    });
    if (passed && spec.validationConfigurations.required) review.defer(() => findings.requiring.push(activation));
  } catch (thrown) {
    findings.isAnyLeftOut ||= thrown instanceof LeftOut;
    cannotJudge(review, unit, `failed to evaluate policy: ${describeFault(thrown)}`);
  }
  if (unit.activity && started !== undefined) addTime(unit.activity, (performance.now() - started) / 1000);
}

const errorOf = ({ message }: CelError): Objection => ({
  cause: 'error',
  message: `failed to evaluate policy: ${message}`,
});

function checkDigests(review: Review, activation: ImageActivation): Objection | undefined {
  const images = activation.allImages();
  if (images instanceof CelError) return errorOf(images);
  const { verifyDigest, mutateDigest } = activation.unit.policy.spec.validationConfigurations;
  const tagged = verifyDigest ? images.find((image) => !isPinned(image)) : undefined;
  if (tagged === undefined) return undefined;
  // Whatever kept the tag from being pinned decides here too: a registry that is down, or that was not to be asked.
  const name = mutateDigest && !review.context.background && pinned(activation.outside, tagged);
  if (name instanceof CelError) return errorOf(name);
  return { cause: 'verdict', message: `image ${shown(tagged)} does not have a digest` };
}

/** A policy may leave the checking of its images to others, so this waits for all of them. */
function enforceRequired(review: Review, activation: ImageActivation, findings: Findings): void {
  const { unit } = activation;
  const evidence = findings.evidence.get(unit.policy.kind) as Evidence;
  const images = activation.allImages();
  const image = images instanceof CelError ? undefined : images.find((each) => !evidence.get(each));
  if (image === undefined) return;
  if (findings.isAnyLeftOut) return review.leaveOut(unit.description);
  const reason = evidence.has(image)
    ? `failed signature or attestation verification${activation[VERIFIER].causes(image)}`
    : 'is not verified: no policy performed a signature or attestation check on it';
  object(review, unit, { cause: 'verdict', message: `image ${shown(image)} ${reason}` });
}
