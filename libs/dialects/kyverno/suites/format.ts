// The files of `kyverno test`, of the API group cli.kyverno.io.
import { boolean, Field, list, string, strings, struct, text, toProblem, withDefault } from '@usher/manifests';
import type { Decoder, Document, Path, Problem } from '@usher/manifests';
import { HTTP_MOCKS, VALUES, type HttpMock, type Values } from './side-files.ts';

export const RESULTS = ['error', 'fail', 'pass', 'skip', 'warn'] as const;
export type Result = (typeof RESULTS)[number];

export interface Expectation {
  policy: string;
  result: Result;
  resources: string[];
  resourceSpecs: { group: string; version: string; namespace: string; name: string }[];
  operation?: 'CREATE' | 'UPDATE' | 'DELETE';
  patchedResources?: string;
  failOnMissingResources?: boolean;
}

export interface Suite {
  policies: string[];
  exceptions: string[];
  paramResources: string[];
  resources: string[];
  clusterResources: string[];
  jsonPayload?: string;
  jsonPayloads: string[];
  variables?: string;
  values?: Values;
  userinfo?: string;
  context?: string;
  apiCallResponses: HttpMock[];
  results: Expectation[];
}

const paths = withDefault(strings, []);

const inlineValues: Decoder = (value, field) => (value === null ? undefined : VALUES(value, field));

const decode = struct({
  ...{ policies: paths, exceptions: paths, paramResources: paths, resources: paths, clusterResources: paths },
  ...{ jsonPayload: text, jsonPayloads: paths, variables: text, values: inlineValues, userinfo: text, context: text },
  apiCallResponses: HTTP_MOCKS,
  results: withDefault(
    list(
      struct({
        policy: string,
        result: string,
        resources: paths,
        resourceSpecs: withDefault(
          list(struct({ group: string, version: string, namespace: string, name: string })),
          [],
        ),
        operation: text,
        patchedResources: text,
        failOnMissingResources: boolean,
      }),
    ),
    [],
  ),
});

/** The fields that Usher has no use for. They are for kinds that it does not run, or repeat what the policy says. */
const UNUSED =
  /^(apiVersion|kind|metadata|name|rule|is\w+Policy|subresource|\w+Payloads|targetResources|globalContextEntries|generatedResources?|cloneSourceResource)$/i;

/** Any other unknown field is an error, so that no case checks less than it says. */
export function decodeSuite(document: Document): { suite?: Suite; problems: Problem[] } {
  const root = new Field();
  const suite = decode(document.value, root) as unknown as Suite | undefined;
  for (const key of ['policies', 'results'] as const) if (suite?.[key].length === 0) root.at(key).required();
  suite?.results.forEach(({ policy, result, operation }, index) => {
    const field = root.at('results', index);
    if (!policy) field.at('policy').required();
    field.at('result').requiredOneOf(result, RESULTS);
    if (operation) field.at('operation').oneOf(operation, ['CREATE', 'DELETE', 'UPDATE']);
  });
  const isUnused = (path: Path): boolean => path[0] === 'values' || UNUSED.test(String(path.at(-1)));
  const errors = root.findings.filter(({ unknown, path }) => !unknown || !isUnused(path));
  const problems = errors.map((finding) => toProblem(document, finding));
  return problems.length > 0 ? { problems } : { suite, problems };
}
