import { join } from 'node:path';
import * as testing from '@usher/testing';
import { documents, podPolicy, podRequest, replaceFile, scratch, startUsher, until } from '@usher/testing';
import { expect, test } from 'vitest';
import { accessReview, authorizationPolicy } from './test-support/authorization.ts';
import { expectAccessible, go, numbers, row, see, state, useBrowser } from './test-support/console.ts';

const HTML = '<img src=x onerror="document.title=1"><b>bold</b> &amp; </td></script>';
const open = useBrowser();

const exception = (name, namespace, days) => ({
  apiVersion: 'usher/v1',
  kind: 'Exception',
  metadata: { name },
  spec: {
    policies: ['markup.static.k8s.io'],
    match: { namespaces: [namespace] },
    expires: new Date(Date.now() + days * 86_400_000).toISOString(),
    reason: HTML,
  },
});
const OTHERS = documents(
  authorizationPolicy('no-bob', 'Deny', "request.user == 'bob'"),
  ...[exception('later', 'idle', 90), exception('sooner', 'excused', 3), exception('over', 'old', -3)],
);
const files = (expression = "object.metadata.name == 'good'", spec = {}) =>
  podPolicy('markup', expression, HTML, spec) + podPolicy('second', "!object.metadata.name.startsWith('<')") + OTHERS;
const pod = (name, namespace = 'shop') => podRequest({ metadata: { name, namespace } }, { name, namespace });

async function serve(...flags) {
  const file = join(scratch({ 'policies.yaml': files() }), 'policies.yaml');
  return { file, usher: await startUsher(['serve', '--manifests', join(file, '..'), '--id', '<i>id</i>', ...flags]) };
}

test("every view answers its question, with users' text as text, on a phone too", async () => {
  const { usher, file } = await serve();
  for (const each of [pod('good'), pod(HTML), pod('web', 'excused')]) await usher.review('/validate', each);
  await usher.call('/authorize', accessReview({ user: 'bob', nonResourceAttributes: { path: '/', verb: 'get' } }));
  const { page, seen } = await open(usher.url);
  const inspect = async () => {
    await expectAccessible(page);
    expect(await page.locator('img, b, i').count()).toBe(0);
  };

  await state(page, 'Protected');
  await row(page, '<i>id</i>-evaluator').getByText('Current').waitFor();
  await see(page, 'of 4 reviews');
  await page.locator('.legend', { hasText: /Allowed [\d.]+/ }).waitFor();
  await inspect();

  await go(page, 'Policies');
  await numbers(page, 'markup', ['3', '1']);
  await numbers(page, 'no-bob', ['1', '1']);
  await inspect();
  await page.getByLabel('Search').fill('pods BOLD');
  await row(page, 'second').waitFor({ state: 'detached' });
  await page.reload();
  expect(await page.getByLabel('Search').inputValue()).toBe('pods BOLD');
  await page.getByRole('link', { name: 'markup.static.k8s.io' }).press('Enter');
  await see(page, `${file}:2`);
  await see(page, 'CREATE, UPDATE of pods');
  await row(page, 'sooner').first().waitFor();
  await row(page, 'Denied').waitFor();
  expect(await page.locator('.source').innerText()).toContain("expression: object.metadata.name == 'good'");
  expect(await page.locator('h1:focus').innerText()).toBe('markup.static.k8s.io');
  await inspect();

  await go(page, 'Decisions');
  await row(page, 'by bob').waitFor();
  await inspect();
  await page.getByLabel('Namespace').fill('shop');
  await page.getByLabel('Object').fill('<img');
  await expect.poll(() => page.locator('tbody tr').count()).toBe(1);
  await see(page, "usher decisions --namespace shop --name '<img*' --follow --url");
  await page.getByRole('link', { name: HTML }).click();
  await expect.poll(() => page.locator('.message').allInnerTexts()).toEqual([HTML, 'second']);
  await inspect();

  await go(page, 'Exceptions');
  await expect.poll(() => page.locator('td strong').allInnerTexts()).toEqual(['over', 'sooner', 'later']);
  await row(page, 'sooner').getByRole('link', { name: '1 review' }).waitFor();
  await inspect();
  await page.getByLabel('Show').selectOption('unused');
  await expect.poll(() => page.locator('td strong').allInnerTexts()).toEqual(['later']);

  await go(page, 'Audit');
  await see(page, 'No auditor is running');
  expect([...seen.requests].filter((url) => !url.startsWith(`${usher.url}/`))).toEqual([]);
  expect(seen.errors).toEqual([]);
  // Even markup that got in could not run.
  await expect(page.addScriptTag({ content: 'document.title = "ran"' })).rejects.toThrow(/Trusted|Security Policy/);
});

test('a bad edit shows until it is mended, updates spare the reader, and a server that is down is not green', async () => {
  const { usher, file } = await serve();
  const { page } = await open(usher.url);
  replaceFile(file, files('true', { '<b>field</b>': 1 }));
  await see(page, 'The last good version still holds');
  await see(page, /policies.yaml:2:\d+.*<b>field<\/b>/);
  await expectAccessible(page);
  replaceFile(file, files());
  await state(page, 'Protected');
  expect(await page.getByText('not in force').count()).toBe(0);

  const selected = () => page.evaluate('String(getSelection())');
  await go(page, 'Policies');
  await row(page, 'no-bob').getByText('AuthorizationPolicy').selectText();
  await usher.review('/validate', pod('first'));
  await numbers(page, 'markup', ['1', '1']);
  expect(await selected()).toBe('AuthorizationPolicy');

  await go(page, 'Decisions');
  await page.getByText('shop/first').selectText();
  await see(page, 'Paused while text is selected');
  expect(await selected()).toBe('shop/first');
  await page.evaluate('getSelection().removeAllRanges()');
  await page.getByRole('button', { name: 'Pause' }).click();
  await usher.review('/validate', pod('second'));
  for (let polls = 0; polls < 2; polls++) await page.waitForResponse('**/fleet');
  expect(await row(page, 'shop/second').count()).toBe(0);
  await page.getByRole('button', { name: 'Resume' }).click();
  await row(page, 'shop/second').waitFor();

  await page.setViewportSize({ width: 1280, height: 300 });
  await page.getByLabel('User').fill('jane');
  await page.evaluate('scrollTo(0, 60)');
  await usher.review('/validate', pod('third'));
  await row(page, 'shop/third').waitFor();
  expect(await page.evaluate('[scrollY, document.activeElement.value]')).toEqual([60, 'jane']);

  await usher.stop();
  await state(page, 'No answer');
  await see(page, /Not current: this is from \d+ s ago/);
  expect(await row(page, 'shop/third').count()).toBe(1);
  await go(page, 'Overview');
  await see(page, 'Whether the cluster is protected is unknown');
  expect(await page.locator('.good:not(.outdated *)').count()).toBe(0);
});

test('it asks for the token, and then shows a candidate, a rollback and the difference between any two', async () => {
  const token = 'the-0perator-t0ken';
  const tokenFile = join(scratch({ token }), 'token');
  const { usher, file } = await serve('--operator-token-file', tokenFile, '--rollout', 'shadow');
  expect((await usher.call('/')).text).not.toContain('markup');
  const { page, seen } = await open(`${usher.url}/#/versions`);
  const enter = (text) =>
    page
      .getByLabel('Token')
      .fill(text)
      .then(() => page.keyboard.press('Enter'));
  await enter('another');
  await see(page, 'That token is wrong');
  await expectAccessible(page);
  await enter(token);
  const first = await row(page, 'Live').getByRole('link').innerText();

  replaceFile(file, files('false'));
  await see(page, 'Candidate');
  await until(async () => (await usher.review('/validate', pod('good')), row(page, /shop.*newly denied/).count()));
  await page.locator('ins', { hasText: /^false$/ }).waitFor();
  await page.locator('td summary').click();
  await expectAccessible(page);

  /** Runs the command that the page offers. */
  const run = async (name) => {
    const text = await page.locator('.command code', { hasText: `usher ${name}` }).innerText();
    const args = text.split(' ').slice(1).with(-1, tokenFile);
    expect(await testing.runUsher(args)).toMatchObject({ code: 0 });
  };
  await run('promote');
  const second = await row(page, 'The candidate was promoted').getByRole('link').innerText();
  await page.getByRole('link', { name: first }).click();
  await run('activate');
  await row(page, 'Rolled back').getByText('Live').waitFor();
  await page.getByLabel('From').selectOption(second);
  await page.reload();
  await page.locator('del', { hasText: /^false$/ }).waitFor();
  expect([page.url(), ...seen.requests].join()).not.toContain(token);
});

test('with 10,000 policies and 100,000 decisions, each view loads one page', async () => {
  const rule = (index) => ({ ...testing.POD_RULE, resources: [`things${index}`] });
  const policy = (_, index) =>
    podPolicy(`p-${index}`, 'true', 'no', { matchConstraints: { resourceRules: [rule(index)] } });
  const folder = scratch({ 'never.yaml': podPolicy('never', 'false') });
  await using usher = await startUsher(['serve', '--manifests', folder]);
  usher.child.stderr.removeAllListeners('data').resume();
  await testing.postReviews(`${usher.url}/validate`, 100_000, (index) => pod(`web-${index}`, `team-${index % 100}`));
  const { page } = await open(`${usher.url}/#/decisions`);
  const sizes = [];
  page.on('response', (response) => sizes.push(Number(response.headers()['content-length'])));
  replaceFile(join(folder, 'many.yaml'), Array.from({ length: 9999 }, policy).join(''));

  await see(page, '100,000 in the log');
  await page.getByRole('link', { name: 'Older' }).click();
  await row(page, 'web-99949').waitFor();
  await page.getByLabel('Object').pressSequentially('web-12345');
  await expect.poll(() => page.locator('tbody a').allInnerTexts()).toEqual(['team-45/web-12345']);

  await go(page, 'Policies');
  await page.getByText('1–50 of 10,000').waitFor({ timeout: 180_000 });
  await page.getByLabel('Search').pressSequentially('things4321');
  await expect.poll(() => page.locator('tbody a').allInnerTexts()).toEqual(['p-4321.static.k8s.io']);
  await page.locator('tbody a').click();
  await see(page, 'many.yaml:17286');
  await go(page, 'Versions');
  await see(page, '1–20 of 19,998');
  await go(page, 'Overview');
  await see(page, 'of 100,000 reviews');
  expect(Math.max(...sizes)).toBeLessThan(64 * 1024);
});
