import { expect, test } from 'vitest';
import { sharedApiServer } from './shared-apiserver.ts';

test('all who ask get one server, with RBAC, and namespaces of their own', async () => {
  const [first, second] = await Promise.all([sharedApiServer(), sharedApiServer()]);
  expect(second.url).toBe(first.url);
  const [mine, theirs] = await Promise.all([first.newNamespace({ team: 'a' }), second.newNamespace()]);
  expect(mine).not.toBe(theirs);
  expect((await second.call(`/api/v1/namespaces/${mine}`)).body.metadata.labels.team).toBe('a');
  expect((await second.call(`/api/v1/namespaces/${mine}`, { user: 'jane' })).status).toBe(403);
  expect((await second.kubectl(['get', 'namespace', mine])).code).toBe(0);
});
