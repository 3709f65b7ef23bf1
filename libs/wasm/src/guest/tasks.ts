import type { WasmVerdict } from '@usher/dialects/kubewarden';
import type { CheckAnswer, Refusal, Task } from '../protocol.ts';
import { wasm, type Imports } from '../webassembly.ts';
import { readSettingsAnswer, readVerdict } from './answers.ts';
import { commandImports, runCommand } from './command.ts';
import type { Session } from './session.ts';
import { callWapc, wapcImports } from './wapc.ts';

type Validation = Extract<Task, { type: 'validate' }>;

/** Rego's built-ins need a YAML parser and RE2, which other guests should not pay for. */
const loadRego = (): Promise<typeof import('../rego/evaluate.ts')> => import('../rego/evaluate.ts');

export async function validate(session: Session, task: Validation): Promise<WasmVerdict> {
  const { mode } = session.compiled;
  if (mode === 'opa' || mode === 'gatekeeper') return (await loadRego()).validateWithRego(session, mode, task);
  const payload = `{"request":${task.request},"settings":${task.settings}}`;
  return readVerdict((mode === 'wasi' ? runCommand : callWapc)(session, 'validate', payload));
}

/** Whether the host has all that a module needs, and the module takes its settings. */
export async function check(session: Session, settings: string): Promise<CheckAnswer> {
  const { mode } = session.compiled;
  if (mode === 'opa' || mode === 'gatekeeper') {
    const { missingBuiltins, regoImports } = await loadRego();
    const refusal = checkImports(session, regoImports(session));
    return { refusal: refusal ?? refuseMissing('calls Rego built-ins', missingBuiltins(session)) };
  }

  const refusal =
    mode === 'wasi'
      ? checkImports(session, commandImports(session, { argv: [], stdin: [], stdout: () => undefined }))
      : (checkImports(session, wapcImports(session)) ?? checkProtocol(session));
  if (refusal) return { refusal };

  const reason = readSettingsAnswer(
    mode === 'wasi'
      ? runCommand(session, 'validate-settings', settings)
      : callWapc(session, 'validate_settings', settings),
  );
  return reason === undefined
    ? {}
    : { refusal: { field: 'settings', message: `the module refuses its settings: ${reason}` } };
}

function checkImports(session: Session, provided: Imports): Refusal | undefined {
  const missing = wasm.Module.imports(session.compiled.module).filter(
    ({ module, name, kind }) => kind !== 'memory' && typeof provided[module]?.[name] !== 'function',
  );
  const names = missing.map(({ module, name }) => `${module}.${name}`);
  return refuseMissing('has imports', names);
}

function refuseMissing(what: string, names: string[]): Refusal | undefined {
  if (names.length === 0) return undefined;
  return {
    field: 'module',
    message: `the module ${what} that Usher does not provide: ${names.slice(0, 20).join(', ')}`,
  };
}

/** Kubewarden's server never asks, so a guest that cannot tell its version runs there, and here too. */
function checkProtocol(session: Session): Refusal | undefined {
  let version: string | undefined;
  try {
    version = /^\s*"?(v\d\w{0,20})"?\s*$/.exec(callWapc(session, 'protocol_version', '').toString())?.[1];
  } catch {
    return undefined;
  }
  if (version === undefined || version === 'v1') return undefined;
  return { field: 'module', message: `the module speaks protocol ${version}, and Usher speaks v1` };
}
