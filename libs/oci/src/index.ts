export { ANY_HOST } from './hosts.ts';
export { deadlineIn, readBody, request } from './http.ts';
export { createOutside, verifySignature, type Outside } from './outside.ts';
export { readWasmModule } from './registry/artifacts.ts';
export { RegistryClient } from './registry/client.ts';
export { Repository } from './registry/repository.ts';
export { checkSettings, readText, trustedRootOf, type OutsideSettings, type RegistrySettings } from './settings.ts';
