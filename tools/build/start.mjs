// Serves the example policies, and says how to get a denial from them. More flags may follow `npm start --`.
import { execFileSync, spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { createInterface } from 'node:readline';

const USHER = 'dist/usher.js';
const CERTS = '.cache/example-certs';

if (!existsSync(CERTS)) execFileSync(process.execPath, [USHER, 'certs', 'create', '--dir', CERTS]);
const tls = ['--tls-cert-file', `${CERTS}/tls.crt`, '--tls-private-key-file', `${CERTS}/tls.key`];
const args = [USHER, 'serve', '--manifests', 'examples/policies', ...tls, ...process.argv.slice(2)];
const usher = spawn(process.execPath, args, { stdio: ['ignore', 'inherit', 'pipe'] });
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => usher.kill('SIGINT'));
usher.on('close', (code) => (process.exitCode = code ?? 0));

let url;
for await (const line of createInterface({ input: usher.stderr })) {
  console.error(line);
  const entry = line.startsWith('{') ? JSON.parse(line) : {};
  if (entry.msg === 'listening') url = entry.url;
  if (entry.msg !== 'started') continue;
  console.log(`
Usher is serving examples/policies, and follows your edits to them. For a denial, run this in another terminal:

  curl --cacert ${resolve(CERTS, 'ca.crt')} ${url}/admit -d @${resolve('examples/reviews/denied.json')}
`);
}
