import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { program, ROOT, run, scratch } from '@usher/testing';
import { parseObjects } from './local-pod.ts';

export const CHART = join(ROOT, 'deploy/helm/usher');
export const EXAMPLES = join(ROOT, 'examples/policies');

/** But for authorization rules, which a chart cannot put in force. */
export const manifestsIn = (folder: string): Record<string, string> =>
  Object.fromEntries(
    readdirSync(folder)
      .filter((name) => name.endsWith('.yaml'))
      .map((name) => [name, readFileSync(join(folder, name), 'utf8')] as const)
.filter(([, text]) => !text.includes('kind: AuthorizationPolicy')),
  );

/** Runs helm with these values. It reaches no cluster but that of `kubeconfig`. */
export function helm(args: string[], values: object = {}, kubeconfig?: string) {
  const all = { image: { repository: 'registry.example.com/usher' }, ...values };
  const home = scratch({ 'values.json': JSON.stringify(all), kubeconfig: '' });
  const env = { HOME: home, KUBECONFIG: kubeconfig ?? join(home, 'kubeconfig') };
  return run(program('helm'), [...args, '--values', join(home, 'values.json')], { env });
}

export const template = (values: object) => helm(['template', 'usher', CHART, '--namespace', 'usher-system'], values);

export async function render(values: object) {
  const { code, stdout, stderr } = await template(values);
  if (code !== 0) throw new Error(stderr);
  return parseObjects(stdout);
}
