import { gzipSync } from 'node:zlib';
import { podRequest } from '@usher/testing';
import { expect, it } from 'vitest';
import { redactRequest } from './redact.ts';

const secretRequest = (object, oldObject = null) => ({
  ...podRequest(),
  kind: { group: '', version: 'v1', kind: 'Secret' },
  resource: { group: '', version: 'v1', resource: 'secrets' },
  object,
  oldObject,
});
const redact = (request) => redactRequest(request) as never as Record<string, never>;

it('removes values and keeps which keys changed', () => {
  const old = { data: { same: btoa('one'), rotated: btoa('two') } };
  const request = secretRequest({ data: { ...old.data, rotated: btoa('three') }, stringData: { plain: 'four' } }, old);
  const before = JSON.stringify(request);
  expect(redact(request)).toMatchObject({
    oldObject: { data: { same: btoa('redacted'), rotated: btoa('redacted') } },
    object: { data: { same: btoa('redacted'), rotated: btoa('redacted-changed') }, stringData: { plain: 'redacted' } },
  });
  expect(JSON.stringify(request)).toBe(before);
});

it('removes annotations and labels that repeat a value or may hold a copy', () => {
  const password = 'correct-horse-battery';
  const copy = JSON.stringify({ apiVersion: 'v1', kind: 'Secret', stringData: { password: 'an earlier value' } });
  const leaks = {
    'kubectl.kubernetes.io/last-applied-configuration': '{"stringData":{"password":"earlier"}}',
    compressed: gzipSync(copy).toString('base64'),
    plain: `the password is ${password}`,
    encoded: btoa(`${password}\n`),
    previous: 'was: swordfish',
  };
  const metadata = { annotations: { ...leaks, owner: 'payments' }, labels: { app: 'postgres', hint: password } };
  const data = { password: btoa(`${password}\n`), user: btoa('postgres') };
  expect(
    redact(secretRequest({ metadata, data }, { data: { password: btoa('swordfish') } })).object['metadata'],
  ).toEqual({
    annotations: { ...Object.fromEntries(Object.keys(leaks).map((key) => [key, 'redacted'])), owner: 'payments' },
    labels: { app: 'postgres', hint: 'redacted' },
  });
});

it('removes values under any key and of any shape', () => {
  const object = JSON.parse('{"data": {"__proto__": "aHVudGVyMg=="}, "stringData": "hunter2"}');
  expect(JSON.stringify(redact(secretRequest(object)).object)).toBe(
    `{"data":{"__proto__":"${btoa('redacted')}"},"stringData":"redacted"}`,
  );
});

it('removes the token of a TokenReview', () => {
  const kind = { group: 'authentication.k8s.io', version: 'v1', kind: 'TokenReview' };
  const request = podRequest({ spec: { token: 'abc', audiences: ['api'] } }, { kind });
  expect(redact(request).object['spec']).toEqual({ token: 'redacted', audiences: ['api'] });
});

it('leaves other objects alone', () => {
  const request = podRequest({ data: { key: 'value' } });
  expect(redact(request)).toEqual(request);
});
