import { expect, test } from 'vitest';
import { ReviewBody } from './review-body.ts';

function bodyOf(value, chunkSize) {
  const bytes = Buffer.from(JSON.stringify(value));
  const chunks = [];
  for (let start = 0; start < bytes.length; start += chunkSize) chunks.push(bytes.subarray(start, start + chunkSize));
  return new ReviewBody(chunks, bytes.length);
}

test('bodies that were cut inside a character are each read whole, in any order and more than once', () => {
  const values = [400_000, 300_000, 1000, 1].map((length) => ({ text: '€'.repeat(length) }));
  const bodies = values.map((value) => bodyOf(value, 1000));
  expect(bodies.map((body) => body.json())).toEqual(values);
  expect(bodies.toReversed().map((body) => body.json())).toEqual(values.toReversed());
});

test('an empty body shows nothing of the one before it', () => {
  bodyOf({ text: 'earlier' }, 4).text();
  expect(new ReviewBody([], 0).text()).toBe('');
});

test('a prepared value is given once, so that a change to it reaches no other reader', () => {
  const body = bodyOf({ replicas: 1 }, 4);
  body.prepare();
  body.json().replicas = 2;
  expect(body.json()).toEqual({ replicas: 1 });
});
