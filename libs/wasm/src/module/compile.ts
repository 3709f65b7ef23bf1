import { isJsonObject, parseJson, type Json } from '@usher/json';
import { messageOf } from '@usher/basics';
import { wasm, type Module } from '../webassembly.ts';
import { customSection, InvalidModuleError, readSections } from './binary.ts';
import { capModule, type Limits } from './cap.ts';

export const METADATA_SECTION = 'io.kubewarden.metadata';

const REGO_EXPORTS = ['eval', 'builtins', 'opa_eval_ctx_new'];
const REQUIRED_EXPORTS = {
  'kubewarden-wapc': ['__guest_call'],
  wasi: ['_start'],
  opa: REGO_EXPORTS,
  gatekeeper: REGO_EXPORTS,
};

export type ExecutionMode = keyof typeof REQUIRED_EXPORTS;

/** Posting it to a worker shares the machine code rather than copying it. */
export interface CompiledModule {
  module: Module;
  mode: ExecutionMode;
  memory: Limits;
}

/** Runs none of the module's code. Rejects with an InvalidModuleError. */
export async function compileModule(bytes: Uint8Array): Promise<CompiledModule> {
  const sections = readSections(bytes);
  const metadata = customSection(sections, METADATA_SECTION);
  const mode = metadata ? readMode(metadata) : 'kubewarden-wapc';
  const { bytes: capped, memory } = capModule(sections);
  const module = await wasm.compile(capped).catch((error: unknown) => {
    throw new InvalidModuleError(`invalid WebAssembly: ${messageOf(error).replace('WebAssembly.compile(): ', '')}`);
  });

  const exported = new Set(wasm.Module.exports(module).map(({ name }) => name));
  const missing = REQUIRED_EXPORTS[mode].find((name) => !exported.has(name));
  if (missing !== undefined) {
    const reason = metadata
      ? `its executionMode is ${mode}`
      : `without an ${METADATA_SECTION} section, which "kwctl annotate" adds, it is taken as waPC`;
    throw new InvalidModuleError(`the module does not export ${missing}: ${reason}`);
  }
  return { module, mode, memory };
}

function readMode(section: Uint8Array): ExecutionMode {
  let metadata: Json;
  try {
    metadata = parseJson(new TextDecoder().decode(section));
  } catch (error) {
    throw new InvalidModuleError(`the ${METADATA_SECTION} section is not JSON: ${messageOf(error)}`);
  }
  if (!isJsonObject(metadata)) throw new InvalidModuleError(`the ${METADATA_SECTION} section is not an object`);
  if (metadata['policyType'] === 'raw') {
    throw new InvalidModuleError('the module is a raw policy, which does not judge admission requests');
  }
  const mode = metadata['executionMode'] ?? 'kubewarden-wapc';
  if (typeof mode === 'string' && Object.hasOwn(REQUIRED_EXPORTS, mode)) return mode as ExecutionMode;
  throw new InvalidModuleError(`the module's executionMode is none of ${Object.keys(REQUIRED_EXPORTS).join(', ')}`);
}
