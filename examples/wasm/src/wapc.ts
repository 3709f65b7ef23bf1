// The host's side of waPC. AssemblyScript imports these from a module named after this file.

export declare function __guest_request(operation: ArrayBuffer, payload: ArrayBuffer): void;
export declare function __guest_response(bytes: ArrayBuffer, length: i32): void;
export declare function __guest_error(bytes: ArrayBuffer, length: i32): void;
