import { parseJson, stringifyJson } from '@usher/json';
import { documents, makeCertificates, POD_RULE, podPolicy, podRequest, scratch } from '@usher/testing';
import { startTlsServer, startUsher } from '@usher/testing';
import { expect, test } from 'vitest';
import { mutatingPolicy } from './test-support/mutating-policy.ts';
import { patched } from './test-support/webhook-reviews.ts';
import { patching, reply, webhook, webhookConfiguration } from './test-support/webhook-scenarios.ts';

test.each(['9223372036854775807', '-9223372036854775808', '9007199254740993'])(
  "%s keeps its digits in the request, from CEL and in a webhook's patch",
  async (digits) => {
    const tls = await makeCertificates();
    let received;
    const server = await startTlsServer(tls, (body) => {
      received = parseJson(body).request.object.spec;
      return reply(JSON.parse(body), patching(`[{"op":"add","path":"/spec/fromWebhook","value":[${digits}]}]`));
    });
    const hook = webhook('int64.hooks.example.com', server.url, tls.caBundle, { rules: [POD_RULE] });
    const steps = `[JSONPatch{op: "add", path: "/spec/literal", value: ${digits}},
      JSONPatch{op: "add", path: "/spec/read", value: object.spec.given},
      JSONPatch{op: "copy", path: "/spec/copied", from: "/spec/given"}]`;
    const folder = scratch({
      'policy.yaml': mutatingPolicy('int64', [
        {
          patchType: 'ApplyConfiguration',
          applyConfiguration: { expression: `Object{spec: Object.spec{activeDeadlineSeconds: ${digits}}}` },
        },
        { patchType: 'JSONPatch', jsonPatch: { expression: steps } },
      ]),
      'hook.yaml': documents(webhookConfiguration('mutating', 'int64', [hook])),
      'check.yaml': podPolicy('exact', `string(object.spec.fromWebhook[0]) == "${digits}"`),
    });
    const usher = await startUsher(['serve', '--manifests', folder]);

    const value = BigInt(digits);
    const request = podRequest({ spec: { given: value } });
    const body = stringifyJson({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request });
    const { response } = (
      await usher.call('/admit', { body }).finally(() => Promise.all([usher.stop(), server.stop()]))
    ).body;

    // kube-apiserver turns such an integer in a JSONPatch's `value` into a string.
    const fromPolicies = { given: value, activeDeadlineSeconds: value, literal: digits, read: digits, copied: value };
    expect(received).toEqual(fromPolicies);
    expect(response.allowed).toBe(true);
    expect(patched(request.object, response).spec).toEqual({ ...fromPolicies, fromWebhook: [value] });
  },
);
