export { startApiServer, type ApiServer, type ApiServerOptions } from './apiserver.ts';
export { makeCertificates, type Certificates } from './certificates.ts';
export { documents, replaceFile, ROOT, scratch } from './files.ts';
export { fixture, fixturePath, fixturePod, POD_RULE, podPolicy, podRequest } from './fixtures.ts';
export { httpClient, startTlsServer, type Answer, type Call, type CallOptions, type TlsServer } from './http.ts';
export { startNats, type Nats } from './nats.ts';
export { freePort, program, run, start, stopAll, whileRunning, type Finished, type Running } from './processes.ts';
export { parseLogs, runUsher, startUsher, sumOfSamples, usherPath, type Usher, type UsherOptions } from './usher.ts';
export { until } from './waiting.ts';
