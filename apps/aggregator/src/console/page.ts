// Serves the console, which is built from apps/console.
import { createHash } from 'node:crypto';
import { createRequire } from 'node:module';
import { shortVersion, type FleetStatus } from '@usher/fleet';
import type { FastifyInstance } from 'fastify';
import type { Catalog } from '../catalog/catalog.ts';
import { markup, type Html } from './html.ts';

export interface ConsoleSetup {
  /** Whether this is `usher serve`, which decides how the commands that it shows reach Usher. */
  readonly embedded: boolean;
  readonly hasToken: boolean;
  status(): FleetStatus;
  catalog(): Promise<Catalog>;
}

/** The page may load its own script and style, and ask its own origin. Nothing else. */
const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; " +
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
  'cache-control': 'no-cache',
};

const ICON =
  "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 32 32'%3E%3Crect width='32' height='32' rx='8' " +
  "fill='%234353d8'/%3E%3Cpath d='M10 9v8a6 6 0 0 0 12 0V9' fill='none' stroke='white' stroke-width='3.5' stroke-linecap='round'/%3E%3C/svg%3E";

const MAX_NAMED_POLICIES = 100;

/** For a client that runs no script, such as curl. */
async function summary(setup: ConsoleSetup): Promise<Html> {
  const { version, problems } = setup.status();
  const policies = (await setup.catalog().catch(() => undefined))?.policies ?? [];
  const items = (texts: string[]): Html => markup`<ul>${texts.map((text) => markup`<li>${text}</li>\n`)}</ul>`;
  return markup`<p>Live version: ${version ? shortVersion(version) : 'none'}</p>
<h2>Problems: ${problems.length}</h2>${items(problems.map(({ message }) => message))}
<h2>Policies: ${policies.length}</h2>${items(policies.slice(0, MAX_NAMED_POLICIES).map(({ listing }) => listing.name))}`;
}

async function page(setup: ConsoleSetup): Promise<string> {
  return markup`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>Usher</title><link rel="icon" href="${ICON}"><link rel="stylesheet" href="console.css">
<script type="module" src="console.js"></script></head>
<body data-shape="${setup.embedded ? 'serve' : 'fleet'}" data-token="${setup.hasToken ? 'needed' : 'none'}"><div id="app"></div>
<noscript><h1>Usher</h1><p>The console needs JavaScript.</p>${!setup.hasToken && (await summary(setup))}</noscript>
</body></html>
`.text;
}

const ASSETS = [
  ['/console.js', 'script', 'text/javascript'],
  ['/console.css', 'style', 'text/css'],
] as const;

/** The build writes this file beside the bundle. Only a browser's request loads it. */
const loadAssets = (): Record<'script' | 'style', string> => createRequire(import.meta.url)('./console-assets.json');

export function addConsole(server: FastifyInstance, setup: ConsoleSetup): void {
  server.get('/', async (_request, reply) =>
    reply
      .headers(HEADERS)
      .type('text/html; charset=utf-8')
      .send(await page(setup)),
  );
  for (const [path, name, type] of ASSETS) {
    server.get(path, async (request, reply) => {
      const text = loadAssets()[name];
      const etag = `"${createHash('sha256').update(text).digest('base64url')}"`;
      reply.headers({ ...HEADERS, etag });
      return request.headers['if-none-match'] === etag
        ? reply.code(304).send()
        : reply.type(`${type}; charset=utf-8`).send(text);
    });
  }
}
