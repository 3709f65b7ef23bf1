export type { ApiClient } from './api-client.ts';
export { startApiServer, type ApiServer, type ApiServerOptions } from './apiserver.ts';
export { makeCertificates, type Certificates } from './certificates.ts';
export { documents, replaceFile, ROOT, scratch } from './files.ts';
export { buildFirstRelease, fromFirstRelease } from './first-release.ts';
export { fixture, fixturePath, fixturePod, POD_RULE, podPolicy, podRequest } from './fixtures.ts';
export {
  httpClient,
  postReviews,
  startTlsServer,
  type Answer,
  type Call,
  type CallOptions,
  type TlsServer,
} from './http.ts';
export { startNats, type Nats } from './nats.ts';
export { freePort, program, run, start, stopAll, whileRunning, type Finished, type Running } from './processes.ts';
export { sharedApiServer } from './shared-apiserver.ts';
export { parseLogs, runUsher, startUsher, sumOfSamples, usherPath, type Usher, type UsherOptions } from './usher.ts';
export { until } from './waiting.ts';
export {
  cosign,
  describeContent,
  makeCosignKey,
  pushImage,
  pushModule,
  startMockRegistry,
  startRegistry,
} from './registry.ts';
export type { CosignKey, Image, MockRegistry, Registry, SignatureFormat } from './registry.ts';
export { signImage, type SignOptions } from './signing.ts';
export { makeSigningKey, makeSigstore, type SigningKey, type Sigstore } from './sigstore.ts';
