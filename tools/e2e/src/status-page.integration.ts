import { join } from 'node:path';
import { documents, podPolicy, podRequest, program, replaceFile, scratch, startNats, startUsher } from '@usher/testing';
import { chromium, type Browser, type Page } from 'playwright-core';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { accessReview, authorizationPolicy } from './test-support/authorization.ts';
import { manifestFolder, startMember } from './test-support/fleet.ts';

const HTML = '<img src=x onerror="document.title=1"><b>bold</b> &amp; </td></script>';
let browser: Browser;

beforeAll(async () => {
  browser = await chromium.launch({ executablePath: program('chromium'), args: ['--disable-gpu', '--disable-quic'] });
});
afterAll(() => browser.close());

async function open(url: string) {
  const page = await browser.newPage();
  const seen = { requests: new Set<string>(), errors: [] as string[], loads: 0 };
  page.setDefaultTimeout(90_000);
  page.on('request', (request) => seen.requests.add(`${request.method()} ${request.url()}`));
  page.on('console', (message) => message.type() === 'error' && seen.errors.push(message.text()));
  page.on('load', () => seen.loads++);
  await page.goto(url);
  return { page, seen };
}

const headline = (page: Page, text: string) => page.locator('header').getByText(text, { exact: true }).waitFor();
const row = (page: Page, section: string, hasText: string) => page.locator(`#${section} tbody tr`, { hasText });

/** Waits for a policy's matched and denied counts. */
const counts = (page: Page, name: string, expected: string[]) =>
  expect
    .poll(async () => (await row(page, 'policies', name).locator('td').allInnerTexts()).slice(2, 4), {
      timeout: 90_000,
    })
    .toEqual(expected);

test("the aggregator's page sees drift appear and clear, and sums its evaluators", async () => {
  const nats = await startNats();
  const [leading, standby] = [manifestFolder(1), manifestFolder(1)];
  const [aggregator, ...evaluators] = await Promise.all([
    startMember('aggregator-1', nats.url),
    startMember('evaluator-1', nats.url),
    startMember('evaluator-2', nats.url),
    startMember('watcher-1', nats.url, ['--manifests', leading.path]),
  ]);
  await startMember('watcher-2', nats.url, ['--manifests', standby.path]);
  const { page, seen } = await open(aggregator.url);
  await row(page, 'members', 'watcher-2').getByText('current').waitFor();
  await headline(page, 'In step');

  for (const evaluator of evaluators.slice(0, 2)) {
    for (const name of ['good', 'forbidden']) await evaluator.review('/validate', podRequest({ metadata: { name } }));
  }
  await counts(page, 'forbid.static.k8s.io', ['4', '2']);

  leading.write(2);
  await headline(page, 'Drift');
  await row(page, 'members', 'watcher-2').getByText('its files are version').waitFor();
  await row(page, 'policies', 'cel-edition-2').waitFor();
  expect(await page.title()).toBe('Usher: Drift');

  standby.write(2);
  await headline(page, 'In step');
  const { version } = (await aggregator.call('/fleet')).body;
  expect(await page.locator('dd code').getAttribute('title')).toBe(version);
  expect(await page.locator('#swaps tbody tr').count()).toBe(2);
  await counts(page, 'forbid.static.k8s.io', ['4', '2']);
  expect(seen).toEqual({ requests: new Set([`GET ${aggregator.url}/`]), errors: [], loads: 1 });
});

test("usher serve's page shows users' text as text, the reload error, and when it is out of date", async () => {
  const files =
    podPolicy('markup', 'false', HTML) + documents(authorizationPolicy('no-bob', 'Deny', "request.user == 'bob'"));
  const folder = scratch({ 'policies.yaml': files });
  const usher = await startUsher(['serve', '--manifests', folder, '--id', '<i>id</i>']);
  await usher.review('/validate', podRequest());
  await usher.call('/authorize', accessReview({ user: 'bob', nonResourceAttributes: { path: '/', verb: 'get' } }));
  const { page, seen } = await open(usher.url);

  await counts(page, 'markup.static.k8s.io', ['1', '1']);
  await counts(page, 'Because of no-bob.', ['1', '1']);
  expect(await row(page, 'policies', 'markup').locator('li').first().innerText()).toBe(HTML);
  expect(await row(page, 'policies', 'markup').locator('td').last().innerText()).toMatch(/^[\d.]+ [µm]?s$/);
  await row(page, 'members', '<i>id</i>-evaluator').waitFor();

  replaceFile(join(folder, 'policies.yaml'), podPolicy('markup', 'true', 'fine', { '<b>field</b>': 1 }));
  await page.locator('#reload-error').getByText('<b>field</b>').waitFor();
  expect(await page.locator('img, b, i').count()).toBe(0);
  replaceFile(join(folder, 'policies.yaml'), files);
  await page.locator('#reload-error').waitFor({ state: 'detached' });
  expect(seen.errors).toEqual([]);

  // Even markup that got in could not run.
  await expect(page.addScriptTag({ content: 'document.title = "ran"' })).rejects.toThrow('Content Security Policy');

  await usher.stop();
  await page.getByText('Usher does not answer').waitFor();
});
