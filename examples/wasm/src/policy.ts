// A Kubewarden policy in AssemblyScript: every container of a Pod drops the capabilities that the settings list.
import { parse, Value } from './json';
import { __guest_error, __guest_request, __guest_response } from './wapc';

const SETTING = 'required_drop_capabilities';
const CONTAINER_LISTS = ['initContainers', 'containers'];

function validateSettings(settings: Value): string {
  const names = settings.field(SETTING);
  if (names.isList && names.items.length > 0 && names.items.every((name) => name.isString)) return '{"valid":true}';
  return `{"valid":false,"message":"${SETTING} must list at least one capability"}`;
}

function validate(request: Value, settings: Value): string {
  const pod = request.field('object');
  const required = settings.field(SETTING).items;
  let changed = false;
  for (let list = 0; list < CONTAINER_LISTS.length; list++) {
    const containers = pod.field('spec').field(CONTAINER_LISTS[list]).items;
    for (let i = 0; i < containers.length; i++) {
      const capabilities = containers[i].ensure('securityContext', '{').ensure('capabilities', '{');
      const drop = capabilities.ensure('drop', '[');
      assert(drop.isList, 'capabilities.drop must be a list');
      for (let j = 0; j < required.length; j++) {
        const name = required[j].text;
        if (capabilities.field('add').contains(name)) {
          return `{"accepted":false,"code":403,"message":"no container may add ${name.slice(1, -1)}"}`;
        }
        if (drop.contains(name) || drop.contains('"ALL"')) continue;
        drop.items.push(required[j]);
        changed = true;
      }
    }
  }
  return changed ? `{"accepted":true,"mutated_object":${pod.toString()}}` : '{"accepted":true}';
}

function answer(operation: string, payload: string): string | null {
  if (operation === 'protocol_version') return '"v1"';
  if (operation === 'validate_settings') return validateSettings(parse(payload));
  if (operation !== 'validate') return null;
  const input = parse(payload);
  return validate(input.field('request'), input.field('settings'));
}

export function __guest_call(operationLength: i32, payloadLength: i32): bool {
  const operation = new ArrayBuffer(operationLength);
  const payload = new ArrayBuffer(payloadLength);
  __guest_request(operation, payload);

  const response = answer(String.UTF8.decode(operation), String.UTF8.decode(payload));
  const bytes = String.UTF8.encode(response ? response : 'unknown operation');
  if (response) __guest_response(bytes, bytes.byteLength);
  else __guest_error(bytes, bytes.byteLength);
  return response !== null;
}
