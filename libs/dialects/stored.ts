// A configuration as a snapshot stores it. A member runs all of it or none of it.
import { sameJsonText, type Json } from '@usher/json';
import {
  compareResources,
  EXISTING_VIOLATIONS_ANNOTATION,
  groupOf,
  kindOf,
  unknownFields,
  WORKLOADS_ANNOTATION,
  type Configuration,
  type Resource,
} from '@usher/manifests';
import { DEFAULTS_FIELDS } from './defaults.ts';
import {
  FORMAT_1_API_FIELDS,
  FORMAT_1_FIELDS,
  fromLists,
  listOf,
  toLists,
  type ListedConfiguration,
} from './format-1.ts';
import { entryOf } from './shares.ts';

export type StoredConfiguration =
  { format: 1; configuration: ListedConfiguration } | { format: 2; requires: string[]; configuration: Configuration };

const isAnnotated = ({ resources }: Configuration, key: string, value: string): boolean =>
  resources.some(({ metadata }) => metadata.annotations?.[key] === value);

/** What a configuration can use that format 1 cannot hold, or whose meaning its readers would miss. */
const FEATURES: Record<string, (configuration: Configuration) => boolean> = {
  repository: ({ resources, objects }) => objects !== undefined || resources.some(({ tier }) => tier === 'repository'),
  workloads: (configuration) =>
    configuration.defaults?.workloads === true || isAnnotated(configuration, WORKLOADS_ANNOTATION, 'true'),
  'existing-violations': (configuration) =>
    configuration.defaults?.existingViolations === 'allow' ||
    isAnnotated(configuration, EXISTING_VIOLATIONS_ANNOTATION, 'allow'),
};

const FIELDS: (keyof Configuration)[] = [
  'resources',
  'objects',
  'parameters',
  'defaults',
  'hashes',
  'kubeConfigFiles',
  'authorization',
  'authorizationHash',
  'api',
];

/** Each kind that format 1 lacks is a feature too, named `group/Kind`. */
function requirementsOf(configuration: Configuration): string[] {
  const kinds = configuration.resources
    .filter((each) => !listOf(each))
    .map(({ apiVersion, kind }) => `${groupOf(apiVersion)}/${kind}`);
  const features = Object.keys(FEATURES).filter((name) => FEATURES[name]?.(configuration));
  return [...new Set([...features, ...kinds])].sort();
}

/** Format 1 whenever it will do, so that a fleet can be upgraded one member at a time. */
export function writeConfiguration(configuration: Configuration): StoredConfiguration {
  const requires = requirementsOf(configuration);
  if (requires.length === 0) return { format: 1, configuration: toLists(configuration) };
  // The fields stand in one order however the configuration was put together, since they are hashed.
  const fields = FIELDS.flatMap((name) => (configuration[name] === undefined ? [] : [[name, configuration[name]]]));
  return { format: 2, requires, configuration: Object.fromEntries(fields) as Configuration };
}

function refuse(what: string): never {
  throw new Error(`the snapshot ${what}, which this release of Usher does not know: upgrade this member`);
}

function onlyFields(value: object | undefined, known: readonly string[], prefix: string): void {
  const unknown = Object.keys(value ?? {}).find((name) => !known.includes(name));
  if (unknown !== undefined) refuse(`has the field ${JSON.stringify(prefix + unknown)}`);
}

async function checkRequirement(name: string): Promise<void> {
  if (Object.hasOwn(FEATURES, name)) return;
  const dialect = await entryOf(name)?.load();
  if (!dialect || !kindOf(dialect, name, name.slice(name.indexOf('/') + 1))) refuse(`requires ${JSON.stringify(name)}`);
}

async function checkResource({ tier, ...resource }: Resource): Promise<void> {
  const { apiVersion, kind: name, metadata } = resource;
  const dialect = await entryOf(apiVersion)?.load();
  const kind = dialect && kindOf(dialect, apiVersion, name);
  if (!kind || kind.apiVersion !== apiVersion) refuse(`holds the kind ${apiVersion} ${name}`);
  if (tier !== undefined && tier !== 'repository' && tier !== 'api') refuse(`has the tier ${JSON.stringify(tier)}`);
  const [unknown] = unknownFields((kind.asWritten?.(resource) ?? resource) as Json, kind);
  if (unknown) refuse(`has the field ${JSON.stringify(unknown)} in ${name} ${JSON.stringify(metadata.name)}`);
}

/** An unchanged resource keeps its identity from one snapshot to the next, and with it all that was made from it. */
let lastRead: WeakRef<readonly Resource[]> | undefined;

/** Ask in the order of a configuration. */
function finderAmong(earlier: readonly Resource[]): (resource: Resource) => Resource | undefined {
  let next = 0;
  return (resource) => {
    while (next < earlier.length && compareResources(earlier[next] as Resource, resource) < 0) next++;
    return sameJsonText(earlier[next], resource) ? earlier[next] : undefined;
  };
}

/** Rejects if anything in it is unknown. `ownFields` are the snapshot's other fields. `pause` lets requests run. */
export async function readConfiguration(
  stored: StoredConfiguration,
  ownFields: readonly string[],
  pause: () => unknown,
): Promise<Configuration> {
  const { format } = stored as { format: unknown };
  if (format !== 1 && format !== 2) refuse(`has format ${String(format)}`);
  if (stored.format === 2) for (const name of stored.requires) await checkRequirement(name);
  onlyFields(stored, ['format', 'configuration', ...ownFields, ...(format === 2 ? ['requires'] : [])], '');
  onlyFields(stored.configuration, format === 1 ? FORMAT_1_FIELDS : FIELDS, 'configuration.');
  onlyFields(
    stored.configuration.api,
    format === 1 ? FORMAT_1_API_FIELDS : ['state', 'parameters'],
    'configuration.api.',
  );

  if (stored.format === 2) onlyFields(stored.configuration.defaults, DEFAULTS_FIELDS, 'configuration.defaults.');

  const configuration = stored.format === 1 ? fromLists(stored.configuration) : stored.configuration;
  const { resources } = configuration;
  const earlierFormOf = finderAmong(lastRead?.deref() ?? []);
  for (const [index, resource] of resources.entries()) {
    const earlier = earlierFormOf(resource);
    if (earlier) resources[index] = earlier;
    else await checkResource(resource);
    const turn = pause();
    if (turn) await turn;
  }
  lastRead = new WeakRef(resources);
  return configuration;
}
