// CustomResourceDefinitions for a cluster that has none for reports. They check what readers rely on, and keep any
// other field, so that other tools can write reports through them too.
import { SEVERITIES } from '@usher/admission';
import { REPORT_APIS, RESULTS, type ReportApi } from './report.ts';

const TEXT = { type: 'string' };
const open = (properties: object, required?: string[]): object => ({
  type: 'object',
  'x-kubernetes-preserve-unknown-fields': true,
  properties,
  ...(required && { required }),
});
const each = (names: readonly string[], schema: object): object =>
  Object.fromEntries(names.map((name) => [name, { ...schema }]));

const COLUMNS = ['pass', 'fail', 'warn', 'error', 'skip'];

function schema(): object {
  const result = {
    ...each(['policy', 'rule', 'message', 'source', 'category'], TEXT),
    result: { ...TEXT, enum: [...RESULTS] },
    severity: { ...TEXT, enum: [...SEVERITIES] },
    scored: { type: 'boolean' },
    properties: { type: 'object', additionalProperties: { ...TEXT } },
    timestamp: open(each(['seconds', 'nanos'], { type: 'integer' }), ['seconds', 'nanos']),
  };
  return open({
    scope: open(each(['apiVersion', 'kind', 'namespace', 'name', 'uid'], TEXT)),
    summary: open(each(COLUMNS, { type: 'integer' })),
    results: { type: 'array', items: open(result, ['policy']) },
  });
}

function definition(
  { group, version }: ReportApi,
  { kind, resource }: ReportApi['cluster'],
  scope: string,
  shortName: string,
): object {
  const additionalPrinterColumns = [
    { name: 'Kind', type: 'string', jsonPath: '.scope.kind' },
    { name: 'Object', type: 'string', jsonPath: '.scope.name' },
    ...COLUMNS.map((name) => ({ name, type: 'integer', jsonPath: `.summary.${name}` })),
    { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
  ];
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${resource}.${group}` },
    spec: {
      group,
      scope,
      names: { kind, plural: resource, shortNames: [shortName] },
      versions: [
        { name: version, served: true, storage: true, additionalPrinterColumns, schema: { openAPIV3Schema: schema() } },
      ],
    },
  };
}

export function reportDefinitions(api = REPORT_APIS[0] as ReportApi): object[] {
  return [definition(api, api.namespaced, 'Namespaced', 'polr'), definition(api, api.cluster, 'Cluster', 'cpolr')];
}
