import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { createRounds } from './rounds.ts';

async function eventsOf(durations) {
  let time = 0;
  const events = [];
  const rounds = createRounds(() => time);
  for (const [name, ms] of Object.entries(durations)) {
    rounds.judge(() => {
      events.push(`judge ${name}`);
      time += ms;
      rounds.answer(() => events.push(`answer ${name}`));
    });
  }
  await setImmediate();
  return events;
}

test('quick reviews are answered together, in the turn in which they came', async () => {
  expect(await eventsOf({ a: 1, b: 1 })).toEqual(['judge a', 'judge b', 'answer a', 'answer b']);
});

test('an answer does not wait for a row of slow reviews', async () => {
  expect((await eventsOf({ a: 1, b: 50, c: 50 })).join()).toBe('judge a,judge b,answer a,answer b,judge c,answer c');
});

test('an answer that comes later, as after a webhook, goes out at once', () => {
  let isSent = false;
  createRounds().answer(() => (isSent = true));
  expect(isSent).toBe(true);
});

test('a crowd is taken in rounds, each prepared before it is judged', async () => {
  let events = '';
  const rounds = createRounds(() => 0);
  const note = (letter) => () => void (events += letter);
  for (let review = 0; review < 20; review++) rounds.judge(() => (note('j')(), rounds.answer(note('a'))), note('p'));
  await setImmediate();
  expect(events).toMatch(/^p{16}j{16}a{16}p{4}j{4}a{4}$/);
});
