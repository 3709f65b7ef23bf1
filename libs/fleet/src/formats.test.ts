import { generateKeyPairSync } from 'node:crypto';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratch } from '@usher/testing';
import { expect, test } from 'vitest';
import { openEntry } from './entry.ts';
import { activate } from './publisher/history.ts';
import { resolveVersion } from './reports/naming.ts';
import { loadKeys, NO_KEYS, seal, unseal } from './signing.ts';
import { digestOf, unpackSnapshot, type PackedSnapshot } from './snapshot.ts';
import { loadState, saveState } from './state-files.ts';
import { renderStatus } from './status-text.ts';
import { snapshotOf } from './test-support/fleet.ts';

const withModule = (text: string) => snapshotOf(text, new Map([[digestOf(Buffer.from(text)), Buffer.from(text)]]));

function entryFor({ version }: PackedSnapshot) {
  const content = activate(undefined, { version, time: '', cause: 'files', watcher: 'w' });
  return openEntry(NO_KEYS, seal(NO_KEYS, 'entry', { ...content, serial: 1, watcher: { id: 'w', instance: 'i' } }));
}

function pemPair(type: 'ed25519' | 'ed448' = 'ed25519') {
  const { privateKey, publicKey } = generateKeyPairSync(type as 'ed25519');
  return {
    key: `${privateKey.export({ type: 'pkcs8', format: 'pem' })}`,
    pub: `${publicKey.export({ type: 'spki', format: 'pem' })}`,
  };
}
const fileOf = (text: string) => join(scratch({ pem: text }), 'pem');

test('a snapshot of another format is refused by number', async () => {
  const document = Buffer.from('{"format":3}');
  await expect(unpackSnapshot(digestOf(document), async () => document, { withModules: false })).rejects.toThrow(
    'format 3',
  );
});

test('a state directory keeps only the last modules, and a changed one is noticed', async () => {
  const folder = scratch({ 'snapshot.jsonl.left-by-a-crash.tmp': 'half', 'modules/unrelated': 'kept' });
  for (const snapshot of [withModule('old'), withModule('new')]) await saveState(folder, entryFor(snapshot), snapshot);
  const saved = await loadState(folder, NO_KEYS, true);
  expect([...saved!.snapshot.modules.values()].map(String)).toEqual(['new']);
  expect(readdirSync(folder).sort()).toEqual(['modules', 'snapshot.jsonl']);
  const [module, ...others] = readdirSync(join(folder, 'modules')).sort();
  expect(others).toEqual(['unrelated']);
  writeFileSync(join(folder, 'modules', module!), 'changed');
  await expect(loadState(folder, NO_KEYS, true)).rejects.toThrow('does not match its digest');
});

test('any key of a file is trusted, however the file was saved, but only for the purpose that was signed', () => {
  const [retiring, coming] = [pemPair(), pemPair()];
  const verifyKeyFile = fileOf(`\uFEFF# old\n${retiring.pub}\n# new\n${coming.pub}`.replaceAll('\n', '\r\n'));
  for (const { key } of [retiring, coming]) {
    const sealed = seal(loadKeys({ signingKeyFile: fileOf(key) }), 'entry', 'content');
    expect(unseal(loadKeys({ verifyKeyFile }), 'entry', sealed)).toBe('content');
    expect(() => unseal(loadKeys({ verifyKeyFile }), 'activation', sealed)).toThrow('not signed by a trusted key');
  }
});

test('a wrong key file is an error, never a fleet without signatures', () => {
  expect(() => loadKeys({ verifyKeyFile: fileOf('') })).toThrow('no PEM block of type PUBLIC KEY');
  expect(() => loadKeys({ verifyKeyFile: fileOf(pemPair().key) })).toThrow('no PEM block of type PUBLIC KEY');
  expect(() => loadKeys({ signingKeyFile: fileOf(pemPair('ed448').key) })).toThrow('Ed25519');
  expect(() => loadKeys({ verifyKeyFile: '' })).toThrow('--verify-key-file');
});

test('a version is named by any start that is not ambiguous', () => {
  const versions = ['sha256:abcd01', 'sha256:abcd02', 'sha256:abcd02'];
  expect(resolveVersion(' ABCD02 ', versions)).toBe('sha256:abcd02');
  expect(() => resolveVersion('sha256:abcd', versions)).toThrow('several');
  expect(() => resolveVersion('', versions)).toThrow('four digits');
});

test("a member's text cannot steer the terminal or add a line", () => {
  const member = {
    id: 'a\u001b[2J',
    role: 'evaluator',
    version: null,
    state: 'drifted',
    reason: 'x\nDrift: no',
  } as const;
  const text = renderStatus({
    version: null,
    drift: true,
    members: [member],
    history: [],
    healthy: false,
    problems: [],
    notices: [],
  });
  expect(text).not.toContain('\u001b');
  expect(text.match(/^Drift:.*/gm)).toEqual(['Drift:         yes']);
});
