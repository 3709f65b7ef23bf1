// An AssemblyScript guest that does what the request's `name` says, with `options` as the argument.
// It is built beside the example's json.ts.
import { parse, Value } from './json';
import * as wapc from './wapc';

const PAGE = 65_536;
let calls = 0;
let initialized = false;

const address = (bytes: ArrayBuffer): usize => changetype<usize>(bytes);
const unquote = (value: Value): string => value.text.slice(1, -1);
const quote = (text: string): string => `"${text.replaceAll('\\', '\\\\').replaceAll('"', '\\"')}"`;

function respond(text: string): bool {
  const bytes = String.UTF8.encode(text);
  wapc.__guest_response(address(bytes), bytes.byteLength);
  return true;
}

const say = (message: string): bool => respond(`{"accepted":true,"message":${quote(message)}}`);

function fail(text: string): bool {
  const bytes = String.UTF8.encode(text);
  wapc.__guest_error(address(bytes), bytes.byteLength);
  return false;
}

function callHost(call: Value): bool {
  const b = String.UTF8.encode(call.field('binding').isNull ? 'kubewarden' : unquote(call.field('binding')));
  const n = String.UTF8.encode(unquote(call.field('namespace')));
  const o = String.UTF8.encode(unquote(call.field('operation')));
  const p = String.UTF8.encode(call.field('payload').toString());
  // prettier-ignore
  const ok = wapc.__host_call(address(b), b.byteLength, address(n), n.byteLength, address(o), o.byteLength, address(p), p.byteLength);
  const reply = new ArrayBuffer(ok ? wapc.__host_response_len() : wapc.__host_error_len());
  if (ok) wapc.__host_response(address(reply));
  else wapc.__host_error(address(reply));
  return respond(`{"accepted":${ok},"message":${quote(String.UTF8.decode(reply))}}`);
}

function recurse(depth: i32): i32 {
  return depth < 0 ? 0 : recurse(depth + 1) + recurse(depth + 2);
}

function validate(input: Value): bool {
  const action = unquote(input.field('request').field('name'));
  const argument = input.field('request').field('options');
  if (action === 'answer') return respond(argument.toString());
  if (action === 'raw') return respond(unquote(argument));
  if (action === 'echo') return respond(`{"accepted":true,"mutated_object":${input.toString()}}`);
  if (action === 'host') return callHost(argument);
  if (action === 'error') return fail('my own cause');
  if (action === 'silence') return true;
  if (action === 'trap') unreachable();
  if (action === 'abort') assert(false, 'my own assertion');
  if (action === 'recurse') return say(recurse(0).toString());
  if (action === 'loop') while (true) calls++;
  if (action === 'bomb') while (true) heap.alloc(16 * PAGE);
  if (action === 'wild-read') return say(load<i32>(0x7ffffff0).toString());
  if (action === 'wild-response') wapc.__guest_response(0xfffffff0, 32);
  if (action === 'wild-request') wapc.__guest_request(0, memory.size() * PAGE - 1);
  if (action === 'bad-bytes') {
    wapc.__guest_response(memory.data<u8>([0x22, 0xff, 0x22]), 3);
    return true;
  }
  if (action === 'flood') {
    memory.grow(200);
    wapc.__guest_response(0, 200 * PAGE);
  }
  if (action === 'chatter') {
    const line = String.UTF8.encode('x'.repeat(5000));
    for (let i = 0; i < 1000; i++) wapc.__console_log(address(line), line.byteLength);
  }
  if (action === 'grow') {
    while (memory.grow(64) >= 0);
    while (memory.grow(1) >= 0);
    return say(memory.size().toString());
  }
  if (action === 'remember') {
    // A global, a static cell, and the last bytes of the memory, which the argument may grow first.
    const cell = memory.data(4);
    if (argument.text === 'true') memory.grow(1);
    const far = <usize>(memory.size() * PAGE - 4);
    const seen = `${calls++} ${load<i32>(cell)} ${load<i32>(far)} ${memory.size()}`;
    store<i32>(cell, 7);
    store<i32>(far, 7);
    return say(seen);
  }
  return respond('{"accepted":true}');
}

export function wapc_init(): void {
  initialized = true;
}

export function __guest_call(operationLength: i32, payloadLength: i32): bool {
  const operationBytes = new ArrayBuffer(operationLength);
  const payloadBytes = new ArrayBuffer(payloadLength);
  wapc.__guest_request(address(operationBytes), address(payloadBytes));
  const operation = String.UTF8.decode(operationBytes);
  if (!initialized) return fail('wapc_init was not called');
  if (operation === 'protocol_version') return respond('"v1"');

  const input = parse(String.UTF8.decode(payloadBytes));
  if (operation === 'validate') return validate(input);
  if (!input.field('trap').isNull) unreachable();
  return respond(input.field('answer').isNull ? '{"valid":true}' : input.field('answer').toString());
}
