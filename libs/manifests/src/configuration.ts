import type { KubeObject } from '@usher/api';
import { compareResources, type AuthorizationConfiguration, type ParamKind, type Resource } from './resources.ts';
import type { PolicyDefaults } from './treatment.ts';

export const STATIC_SUFFIX = '.static.k8s.io';

/** One of kube-apiserver's admission plugins that load manifests. */
export type PluginName = string;

/** Whose reload a file or a problem counts towards: a plugin's, or that of `authorization`. */
export type Controller = string;

/** Every object of one `paramKind`, or why they cannot be had (an unknown kind, a Secret, a refused list). */
export type Parameters = ParamKind &
  (
    | {
        namespaced: boolean;
        objects: KubeObject[];
        /** Why there may be more than these, which are then the ones among the files. */
        incomplete?: string;
      }
    | { error: string }
  );

/** What the cluster stores. A tier that has never loaded is not an empty one: it might hold anything. */
export type ApiTier = { state: 'unloaded' } | { state: 'loaded'; parameters: Parameters[]; resources: Resource[] };

/** Everything in the files that decides an answer, as plain JSON. It names no manifest file. */
export interface Configuration {
  /** Of every format: by tier, name and namespace. */
  resources: Resource[];
  /** A repository's Namespaces, CRDs and parameters. */
  objects?: KubeObject[];
  /** The repository's parameters together with a cluster's. Absent when the files are all that there is. */
  parameters?: Parameters[];
  /** Absent when no flag changes them. */
  defaults?: PolicyDefaults;
  authorization?: AuthorizationConfiguration;
  /** Upstream's hash for each plugin that has a directory: empty when that holds no file. */
  hashes: Partial<Record<PluginName, string>>;
  /** Upstream's hash of the AuthorizationConfiguration file. */
  authorizationHash?: string;
  kubeConfigFiles: Partial<Record<PluginName, string>>;
  /** Absent when nothing comes from a cluster. Its policies are among `resources`. */
  api?: { state: 'unloaded' } | { state: 'loaded'; parameters: Parameters[] };
}

export function apiTierOf({ api, resources }: Configuration): ApiTier | undefined {
  return api?.state === 'loaded' ? { ...api, resources: resources.filter(({ tier }) => tier === 'api') } : api;
}

/** The same files with this part from the cluster. */
export function withTier(configuration: Configuration, tier: ApiTier | undefined): Configuration {
  const { api: _, ...files } = configuration;
  const resources = configuration.resources.filter((each) => each.tier !== 'api');
  if (tier?.state !== 'loaded') return { ...files, resources, ...(tier && { api: tier }) };
  return {
    ...files,
    resources: [...resources, ...tier.resources.toSorted(compareResources)],
    api: { state: 'loaded', parameters: tier.parameters },
  };
}
