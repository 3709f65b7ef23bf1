import { availableParallelism, cpus, loadavg, totalmem } from 'node:os';
import { program, run } from '@usher/testing';

const VERSION_FLAGS: Record<string, string> = {
  opa: 'version',
  'kube-apiserver': '--version',
  'nats-server': '--version',
};

/** The hardware, how busy it is, and the versions of those `programs` that are measured. */
export async function describeMachine(programs: readonly string[]): Promise<string> {
  const versions = [`Node ${process.versions.node}`];
  for (const [name, flag] of Object.entries(VERSION_FLAGS)) {
    if (!programs.includes(name)) continue;
    const { stdout } = await run(program(name), [flag]);
    versions.push(`${name} ${/\d+\.\d+\.\d+/.exec(stdout)?.[0]}`);
  }
  const hardware = `${availableParallelism()} cores (${cpus()[0]?.model}), ${Math.round(totalmem() / 2 ** 30)} GiB`;
  return `${hardware}, Linux, with a load average of ${loadavg()[0]?.toFixed(1)} at the start. ${versions.join(', ')}.`;
}
