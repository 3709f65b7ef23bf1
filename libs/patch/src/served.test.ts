import { canonicalJson, stringifyJson } from '@usher/json';
import { documents, podRequest, scratch, startUsher } from '@usher/testing';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { applyPatch, decodePatch } from './index.ts';
import { awkward, perform } from './test-support/arbitraries.ts';
import { blob, GROUP, startPatchingWebhooks, underSpec } from './test-support/patching-webhooks.ts';

test("after three webhooks' random edits, /mutate's patch gives exactly the intended object", async () => {
  let patches;
  const webhooks = await startPatchingWebhooks(3, (i) => patches[i]);
  const usher = await startUsher([
    'serve',
    '--manifests',
    scratch({ 'hooks.yaml': documents(webhooks.configuration) }),
  ]);
  onTestFinished(() => Promise.all([usher.stop(), webhooks.stop()]));

  const mutators = fc.tuple(awkward.edits, awkward.edits, awkward.edits);
  const property = fc.asyncProperty(awkward.object, mutators, async (original, chain) => {
    let intended = original;
    patches = chain.map((edits) => {
      const done = perform(intended, edits);
      intended = done.intended;
      return underSpec(done.steps);
    });
    const [kind, resource] = [{ kind: 'Blob' }, { resource: 'blobs' }].map((name) => ({
      group: GROUP,
      version: 'v1',
      ...name,
    }));
    const request = podRequest({}, { kind, resource, object: blob(original) });
    const body = stringifyJson({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request });
    const { allowed, patch = btoa('[]') } = (await usher.call('/mutate', { body })).body.response;

    expect(allowed).toBe(true);
    const steps = decodePatch(Buffer.from(patch, 'base64').toString());
    expect(canonicalJson(applyPatch(request.object, steps))).toBe(canonicalJson(blob(intended)));
  });
  await fc.assert(property, { seed: 3, numRuns: 200 });
});
