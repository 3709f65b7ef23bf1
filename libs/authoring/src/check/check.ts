import { classificationOf, fullName } from '@usher/admission';
import type { ClusterRead } from '@usher/api';
import { openCluster } from '@usher/kube';
import { builtInResource, groupVersion, withDefaults } from '@usher/objects';
import { knownCluster, readClusterFile, type ClusterOptions } from '../cluster.ts';
import { STANDARD_INPUT } from '../files.ts';
import { assumptions, readPolicies, startPolicies, type PolicySources } from '../policies.ts';
import { audit, type Progress } from './audit.ts';
import { openInputs, type Inputs } from './inputs.ts';
import { judgeInputs, type RequestFlags } from './judge-inputs.ts';
import { userOf, type Manifest } from './judge.ts';
import type { Conclusion, Result } from './result.ts';
import { Tally } from './tally.ts';
import { forShell } from './templates.ts';

/** Named as the flags of `usher check`. */
export interface CheckOptions extends PolicySources, RequestFlags {
  kubeconfig?: string;
  inCluster?: boolean;
  clusterObjects?: string;
  readSecrets?: boolean;
  callWebhooks?: boolean;
  explain?: boolean;
}

export interface CheckListeners {
  /** The next input waits for a promise. */
  onResult(result: Result): void | Promise<void>;
  progress?: Progress;
}

/** Text that may hold one of the kinds: it has the word, or an escape that could hide it. */
const mentioning = (...kinds: string[]): RegExp =>
  new RegExp(`\\b(?:${kinds.join('|').replace(/[^\w|]/g, '.')})(?:List)?\\b|\\\\[xuU]`);

const ALWAYS_NEEDED = ['Namespace', 'CustomResourceDefinition'];

/** A chart may bring its own namespace, definitions and so on, and its objects then meet those, in whatever order. */
async function broughtBy(inputs: Inputs): Promise<ClusterOptions> {
  const findBrought = async (read: ClusterRead): Promise<Manifest[]> => {
    const { group } = groupVersion(read.apiVersion);
    const isOfKind = (kind: string): boolean =>
      read.kind ? kind === read.kind : (builtInResource(group, kind)?.resource ?? read.resource) === read.resource;
    const found = await inputs.objects(
      ({ apiVersion, kind }) => apiVersion === read.apiVersion && isOfKind(kind),
      read.kind ? mentioning(read.kind) : undefined,
    );
    return found.map((object) => withDefaults(object) as Manifest);
  };
  const brought = await inputs.objects(({ kind }) => ALWAYS_NEEDED.includes(kind), mentioning(...ALWAYS_NEEDED));
  return { brought, findBrought };
}

function commandOf({ policies = [], manifests = [], admissionControlConfigFile }: PolicySources): string {
  const flags = Object.entries({
    policies,
    manifests,
    'admission-control-config-file': admissionControlConfigFile ?? [],
  });
  const words = flags.flatMap(([flag, paths]) => [paths].flat().map((path) => `--${flag} ${forShell(path)}`));
  return ['usher check', ...words].join(' ');
}

/** Judges what the paths hold or, with none, what the cluster holds. Rejects when it cannot start. */
export async function check(
  paths: readonly string[],
  options: CheckOptions,
  { onResult, progress }: CheckListeners,
): Promise<Conclusion> {
  const { operation = 'CREATE', oldObject, namespace, explain } = options;
  if (oldObject !== undefined && (options.operation ?? 'UPDATE') !== 'UPDATE')
    throw new Error('--old-object goes with UPDATE');
  if (oldObject !== undefined && !paths.length) throw new Error('--old-object needs files to check');
  if (paths.includes(STANDARD_INPUT) && [options.policies].flat().includes(STANDARD_INPUT))
    throw new Error('standard input can give the policies or the objects, but not both');
  const files = await readPolicies(options);
  const inputs = await openInputs(paths, commandOf(options));
  const brought = operation === 'DELETE' || !paths.length ? {} : await broughtBy(inputs);
  const stored = await readClusterFile(options.clusterObjects);

  const client = await openCluster(options);
  const policies = await startPolicies(
    files,
    knownCluster(stored, client, { ...options, ...brought }),
    options.callWebhooks,
  );
  try {
    if (!policies.engine.hooks.length)
      throw new Error(
        `${options.policies ?? options.manifests ?? options.admissionControlConfigFile} holds no admission policy or webhook`,
      );
    const attempt = { operation, userInfo: userOf(options.user, options.group), namespace, explain };
    const tally = new Tally(onResult);
    if (paths.length) await judgeInputs(policies, inputs, attempt, options, tally);
    else if (client) await audit(policies, client, attempt, tally, progress);
    else throw new Error('give files to check, - for standard input, or --kubeconfig to audit a cluster');
    const classifications = new Map(policies.engine.hooks.map((hook) => [fullName(hook), classificationOf(hook)]));
    return { ...tally.conclude(assumptions(policies)), classifications };
  } finally {
    await Promise.all([policies.close(), client?.close()]);
  }
}
