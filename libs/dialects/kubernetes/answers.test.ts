import { buildResponse, InvalidReviewError, readReview, survivingKey, type Decision } from '@usher/admission';
import type { Json } from '@usher/json';
import { describe, expect, test } from 'vitest';
import { widget } from './test-support/policies.ts';
import fc from 'fast-check';

const body = (request: object, more = {}) =>
  ({
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    request: { ...widget(), ...request },
    ...more,
  }) as unknown as Json;

describe('readReview', () => {
  test('takes both versions as they are', () => {
    for (const review of [body({}), body({ object: null, userInfo: {} }, { apiVersion: 'admission.k8s.io/v1beta1' })]) {
      expect(readReview(review)).toBe(review);
    }
  });

  test.each([
    ['the body', []],
    ['kind', body({}, { kind: 'Pod' })],
    ['apiVersion', body({}, { apiVersion: 'admission.k8s.io/v2' })],
    ['request', body({}, { request: null })],
    ['request.uid', body({ uid: '' })],
    ['request.operation', body({ operation: 'create' })],
    ['request.resource', body({ resource: 'pods' })],
    ['request.resource.group', body({ resource: { version: 'v1', resource: 'pods' } })],
    ['request.requestResource.version', body({ requestResource: { group: '', resource: 'pods' } })],
    ['request.subResource', body({ subResource: 1 })],
    ['request.object', body({ object: [] })],
    ['request.userInfo.groups', body({ userInfo: { groups: 'admins' } })],
  ])('names a bad %s', (field, review) => {
    expect(() => readReview(review)).toThrow(InvalidReviewError);
    expect(() => readReview(review)).toThrow(`: ${field} must be`);
  });
});

describe('buildResponse', () => {
  const request = widget({ a: 1, b: 2 });
  const answer = (phase: 'validate' | 'admit', more: Partial<Decision>) => {
    const outcome = {
      allowed: true,
      status: undefined,
      violations: [],
      warnings: [],
      auditAnnotations: new Map(),
      leftOut: [],
      trace: [],
    };
    return buildResponse(request, { ...outcome, object: request.object!, ...more }, phase, 'abc');
  };

  test('a patch touches only what changed, and a denial has none', () => {
    const object = widget({ a: 1, b: 9007199254740993n }).object!;
    expect(answer('admit', {})).toEqual({ uid: 'uid-1', allowed: true });
    expect(atob(answer('admit', { object }).patch!)).toBe(
      '[{"op":"replace","path":"/spec/b","value":9007199254740993}]',
    );
    expect(answer('admit', { object, allowed: false }).patch).toBeUndefined();
  });

  test('audit keys are mapped for kube-apiserver, and intact on admit', () => {
    const intact = { 'p.static.k8s.io/key': 'v', 'patch.webhook.admission.k8s.io/round_0_index_0': '{}' };
    const auditAnnotations = new Map(Object.entries(intact));
    expect(answer('admit', { auditAnnotations }).auditAnnotations).toEqual(intact);
    expect(answer('validate', { auditAnnotations }).auditAnnotations).toEqual({
      'config-version': 'abc',
      'p.static.k8s.io_key': 'v',
    });
  });

  test('every key becomes a valid one of its own', () => {
    const part = fc.string({ unit: fc.constantFrom(...'ab.-_/é '), maxLength: 60, size: 'max' });
    const key = fc.tuple(fc.constantFrom('p', 'p.q', 'p'.repeat(70)), part).map((parts) => parts.join('/'));
    const property = fc.property(fc.uniqueArray(key), (keys) => {
      const mapped = keys.map(survivingKey);
      for (const each of mapped) expect(each).toMatch(/^[a-z0-9]([\w.-]{0,61}[a-z0-9])?$/i);
      expect(new Set(mapped).size).toBe(keys.length);
    });
    fc.assert(property, { seed: 7 });
  });

  test('warnings lose their control characters and fit the limit', () => {
    const many = Array.from({ length: 40 }, (_, n) => `${n} ${'é'.repeat(300)}`);
    expect(answer('validate', { warnings: ['a &&\n  b'] }).warnings).toEqual(['a && b']);
    expect(answer('validate', { warnings: ['x'.repeat(4096)] }).warnings).toEqual(['x'.repeat(4096)]);
    expect(answer('admit', { warnings: many }).warnings).toEqual(many);
    const cut = answer('validate', { warnings: many }).warnings!;
    expect(cut.join('').length).toBeLessThanOrEqual(4096);
    expect(cut.at(-1)).toMatch(new RegExp(`^${41 - cut.length} more warnings`));
  });
});
