// Part of the AssemblyScript test guest: the imports that the example does without.

// prettier-ignore
export declare function __host_call(
  binding: usize, bindingLength: i32, namespace: usize, namespaceLength: i32,
  operation: usize, operationLength: i32, payload: usize, payloadLength: i32,
): bool;
export declare function __host_response_len(): i32;
export declare function __host_response(target: usize): void;
export declare function __host_error_len(): i32;
export declare function __host_error(target: usize): void;
export declare function __console_log(text: usize, length: i32): void;
export declare function __guest_request(operation: usize, payload: usize): void;
export declare function __guest_response(bytes: usize, length: i32): void;
export declare function __guest_error(bytes: usize, length: i32): void;
