// What a suite says of the cluster and of the world beyond it.
import type { OutsidePort, TestBench } from '@usher/admission';
import type { KubeObject, OutsideQuestion, OutsideReply, UserInfo } from '@usher/api';
import type { Document } from '@usher/manifests';
import type { Suite } from './format.ts';
import {
  CLUSTER_RESOURCES,
  CONTEXT,
  decodeAs,
  OBJECT,
  USER,
  VALUES,
  type HttpMock,
  type ImageData,
  type Shape,
  type Values,
} from './side-files.ts';

export interface World {
  readonly values: Values;
  readonly userInfo: UserInfo;
  readonly objects: readonly KubeObject[];
  /** Answers from the suite's mocks first. */
  mock(real: OutsidePort | undefined): OutsidePort;
  /** Gains an entry for each question that neither the suite nor the command's flags let be answered. */
  readonly unanswered: string[];
}

async function readOne<T>(bench: TestBench, path: string | undefined, shape: Shape<T>): Promise<T> {
  return decodeAs(shape, path ? (await bench.read(path))[0] : undefined);
}

export async function readObjects(
  bench: TestBench,
  paths: readonly string[],
  beside?: Document,
): Promise<KubeObject[]> {
  const documents = await Promise.all(paths.map((path) => bench.read(path, beside)));
  return documents.flat().map((document) => decodeAs(OBJECT, document));
}

async function readClusterResources(bench: TestBench, path: string): Promise<KubeObject[]> {
  const objects: KubeObject[][] = [];
  for (const document of await bench.read(path)) {
    const { crds, resources } = decodeAs(CLUSTER_RESOURCES, document).spec;
    objects.push(await readObjects(bench, crds, document), resources);
  }
  return objects.flat();
}

/** Of two with one name, the later counts. */
function namespacesOf({ namespaces, namespaceSelector }: Values): KubeObject[] {
  const labelled = namespaceSelector.map(({ name, labels = {} }) => ({ metadata: { name, labels } }));
  return [...labelled, ...namespaces].map((each) => ({ ...each, apiVersion: 'v1', kind: 'Namespace' }) as KubeObject);
}

function mocked(
  question: OutsideQuestion,
  mocks: readonly HttpMock[],
  images: readonly ImageData[],
): OutsideReply | undefined {
  if (question.topic === 'http') {
    const ofUrl = mocks.filter(({ url, urlPath }) => (url || urlPath)?.trim() === question.url);
    const mock =
      ofUrl.find(({ method }) => method?.toUpperCase() === question.method) ?? ofUrl.find(({ method }) => !method);
    // Kyverno's CLI puts even an object under `body`, where a server's would be the answer itself.
    return mock && { answer: { status: mock.response.statusCode || 200, body: { body: mock.response.body ?? null } } };
  }
  const data = question.topic === 'image' && images.find(({ image }) => image === question.image);
  if (!data) return undefined;
  const { digest = data.resolvedImage.split('@')[1] ?? '', imageIndex: index, manifest = {}, config = {} } = data;
  return { answer: { digest, manifestDigest: digest, index, manifest, config } };
}

function targetOf(question: OutsideQuestion): string {
  if ('image' in question) return `the registry of ${question.image}`;
  return 'url' in question ? question.url : question.host;
}

export async function readWorld(suite: Suite, bench: TestBench): Promise<World> {
  const values = suite.values ?? (await readOne(bench, suite.variables, VALUES));
  const { userInfo } = await readOne(bench, suite.userinfo, USER);
  const { spec: context } = await readOne(bench, suite.context, CONTEXT);
  const stored = await Promise.all(suite.clusterResources.map((path) => readClusterResources(bench, path)));

  const unanswered: string[] = [];
  const mock: World['mock'] = (real) => (question, timeoutMs, reviewContext) => {
    const reply =
      mocked(question, suite.apiCallResponses, context.images) ?? real?.(question, timeoutMs, reviewContext);
    if (!reply) unanswered.push(targetOf(question));
    return reply;
  };
  const objects = [...stored.flat(), ...context.resources, ...namespacesOf(values)];
  return { values, userInfo, objects, mock, unanswered };
}
