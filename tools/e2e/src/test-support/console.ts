import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { program } from '@usher/testing';
import { chromium, type Browser, type Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';

const AXE = readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8');

/** Gives the file's tests one browser. The result opens a page, and notes what it asks for and complains of. */
export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: program('chromium'), args: ['--disable-gpu', '--disable-quic'] });
  });
  afterAll(() => browser.close());

  return async (url: string) => {
    const page = await browser.newPage({ ignoreHTTPSErrors: true });
    onTestFinished(() => page.close());
    const seen = { requests: new Set<string>(), errors: [] as string[] };
    page.setDefaultTimeout(60_000);
    page.on('request', (request) => seen.requests.add(request.url()));
    page.on('pageerror', (error) => seen.errors.push(error.message));
    page.on('console', (message) => /Security Policy|Trusted/.test(message.text()) && seen.errors.push(message.text()));
    await page.goto(url);
    return { page, seen };
  };
}

export const see = (page: Page, text: string | RegExp) => page.getByText(text).first().waitFor();
export const state = (page: Page, text: string) => page.locator('header').getByText(text, { exact: true }).waitFor();
export const row = (page: Page, hasText: string | RegExp) => page.locator('tbody tr', { hasText });
export const go = (page: Page, view: string) => page.locator('header').getByRole('link', { name: view }).click();

/** Waits for the numbers of the row that has this text. */
export const numbers = (page: Page, hasText: string, expected: string[]) =>
  expect
    .poll(async () => (await row(page, hasText).locator('.number').allTextContents()).slice(0, expected.length))
    .toEqual(expected);

/** Runs axe wide and light, and then at a phone's width and dark, where nothing may stick out. */
export async function expectAccessible(page: Page): Promise<void> {
  await page.getByText('Loading…').waitFor({ state: 'detached' });
  if (!(await page.evaluate('Boolean(window.axe)'))) await page.evaluate(AXE);
  for (const [width, colorScheme] of [
    [360, 'dark'],
    [1280, 'light'],
  ] as const) {
    await page.setViewportSize({ width, height: 800 });
    await page.emulateMedia({ colorScheme });
    const violations = await page.evaluate(
      "axe.run({ preload: false, resultTypes: ['violations'] }).then((all) => all.violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}`))",
    );
    expect.soft(violations, `${page.url()} at ${width}`).toEqual([]);
    expect.soft(await page.evaluate('document.documentElement.scrollWidth'), page.url()).toBeLessThanOrEqual(width);
  }
}
