// OPA's Wasm ABI, version 1, as Kubewarden's `opa` and `gatekeeper` modes use it.
import { messageOf } from '@usher/basics';
import type { WasmVerdict } from '@usher/dialects/kubewarden';
import { isJsonObject, parseJson, stringifyJson, type Json, type JsonObject } from '@usher/json';
import { callBuiltin, isBuiltin, parseValue, show } from '@usher/rego';
import { readGatekeeperVerdict, readOpaVerdict } from '../guest/answers.ts';
import { checkOutputSize, type Session } from '../guest/session.ts';
import type { Task } from '../protocol.ts';
import type { Imports, Module } from '../webassembly.ts';

/** About what parsed JSON takes in OPA, whose allocator would otherwise grow the memory one costly page at a time. */
const MEMORY_PER_CHARACTER = 8;

const builtinNames = new WeakMap<Module, Map<Json, string>>();

/** Rego's clock stands still during one evaluation. */
const instants = new WeakMap<Session, bigint>();

export function validateWithRego(
  session: Session,
  mode: 'opa' | 'gatekeeper',
  { request, settings, contextAware }: Extract<Task, { type: 'validate' }>,
): WasmVerdict {
  const inventory = contextAware ? session.askCluster({ type: 'inventory', mode }) : undefined;
  if (mode === 'gatekeeper') {
    const data = inventory ? `{"inventory":${inventory}}` : '{}';
    return readGatekeeperVerdict(evaluate(session, `{"parameters":${settings},"review":${request}}`, data));
  }
  const data = inventory ? withKubernetes(settings, inventory) : settings;
  return readOpaVerdict(evaluate(session, `{"request":${request}}`, data));
}

export function missingBuiltins(session: Session): string[] {
  session.instantiate(regoImports(session));
  return [...namesOf(session).values()].filter((name) => !isBuiltin(name)).sort();
}

export function regoImports(session: Session): Imports {
  const builtin = (id: number, _context: number, ...values: number[]): number => answerCall(session, id, values);
  return {
    env: {
      opa_abort(message: number) {
        throw new Error(`the guest aborted: ${readText(session, message).slice(0, 500)}`);
      },
      opa_println: (message: number) => session.log('info', readText(session, message)),
      opa_builtin0: builtin,
      opa_builtin1: builtin,
      opa_builtin2: builtin,
      opa_builtin3: builtin,
      opa_builtin4: builtin,
    },
  };
}

/** The inventory can be large, so it stays text. */
function withKubernetes(settings: string, inventory: string): string {
  const { kubernetes: _replaced, ...rest } = parseJson(settings) as JsonObject;
  const others = stringifyJson(rest).slice(1, -1);
  return `{${others}${others && ','}"kubernetes":${inventory}}`;
}

/** The value of the first entrypoint, or undefined when it has none. */
function evaluate(session: Session, input: string, data: string): Json | undefined {
  instants.set(session, BigInt(Date.now()) * 1_000_000n);
  session.instantiate(regoImports(session), (input.length + data.length) * MEMORY_PER_CHARACTER);
  const context = session.call('opa_eval_ctx_new');
  session.call('opa_eval_ctx_set_data', context, writeValue(session, data));
  session.call('opa_eval_ctx_set_input', context, writeValue(session, input));
  session.call('opa_eval_ctx_set_entrypoint', context, 0);
  if (session.call('eval', context) !== 0) throw new Error('the guest failed to evaluate its entrypoint');
  const results = readValue(session, session.call('opa_eval_ctx_get_result', context));
  if (!Array.isArray(results) || !results.every(isJsonObject)) throw new Error("the guest's answer is no result set");
  return results[0]?.['result'];
}

/** OPA would take a failed built-in as undefined, which can hide a violation. Kubewarden denies, and so does this. */
function answerCall(session: Session, id: number, values: number[]): number {
  const name = namesOf(session).get(id) ?? `number ${id}`;
  try {
    // JSON would turn a set into a list.
    const args = values.map((value) => parseValue(readText(session, session.call('opa_value_dump', value))));
    if (name === 'trace') session.log('debug', String(args[0]));
    const result = callBuiltin(name, args, { now: () => instants.get(session) ?? 0n });
    if (result === undefined) throw new Error('it has no result');
    return writeValue(session, show(result, JSON.stringify), 'opa_value_parse');
  } catch (error) {
    throw new Error(`the Rego built-in ${name} failed: ${messageOf(error)}`, { cause: error });
  }
}

function namesOf(session: Session): Map<Json, string> {
  let names = builtinNames.get(session.compiled.module);
  if (!names) {
    const ids = readValue(session, session.call('builtins')) as JsonObject;
    names = new Map(Object.entries(ids).map(([name, id]) => [id, name]));
    builtinNames.set(session.compiled.module, names);
  }
  return names;
}

function writeValue(session: Session, text: string, parser = 'opa_json_parse'): number {
  const bytes = Buffer.from(text);
  const pointer = session.call('opa_malloc', bytes.length);
  session.write(pointer, bytes);
  const value = session.call(parser, pointer, bytes.length);
  if (value === 0) throw new Error('the guest cannot parse its input');
  return value;
}

function readValue(session: Session, value: number): Json {
  return parseJson(readText(session, session.call('opa_json_dump', value)));
}

function readText(session: Session, pointer: number): string {
  const bytes = session.bytes(pointer, session.memory.indexOf(0, pointer >>> 0) - pointer);
  checkOutputSize(bytes.length);
  return bytes.toString();
}
