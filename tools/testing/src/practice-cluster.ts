// `npm run cluster`: the tutorial's control plane, which lasts until Ctrl-C.
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { startApiServer } from './apiserver.ts';
import { ROOT, scratch } from './files.ts';
import { program } from './processes.ts';
import { usherPath } from './usher.ts';

const ENVIRONMENT = '.cache/cluster.env';
const file = join(ROOT, ENVIRONMENT);
const quoted = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`;

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(0));

try {
  const bin = scratch();
  symlinkSync(program('kubectl'), join(bin, 'kubectl'));
  symlinkSync(usherPath(), join(bin, 'usher'));
  console.log('Starting etcd and kube-apiserver on loopback…');
  const { kubeconfig } = await startApiServer();
  mkdirSync(dirname(file), { recursive: true });
  // Usher is given a variable of its own, so that a skipped step cannot register it in the user's usual cluster.
  const variables = ['KUBECONFIG', 'PRACTICE_CLUSTER'].map((name) => `${name}=${quoted(kubeconfig)}`);
  writeFileSync(file, `export ${variables.join(' ')} PATH=${quoted(bin)}:"$PATH"\n`);
  // The kubeconfig goes with this process. A shell that still names it then reaches no cluster, rather than a real one.
  process.on('exit', () => rmSync(file, { force: true }));
  console.log(`The cluster is ready. In each other terminal, run: source ${ENVIRONMENT}`);
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exit(2);
}
