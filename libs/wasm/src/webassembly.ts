// TypeScript declares WebAssembly only together with the DOM, so the parts in use are declared here.

export interface Module {
  readonly [Symbol.toStringTag]: 'WebAssembly.Module';
}

export interface Memory {
  readonly buffer: ArrayBuffer;
}

export type HostFunction = (...parameters: never[]) => unknown;
export type Imports = Record<string, Record<string, HostFunction | Memory>>;
export type Exports = Record<string, unknown>;

interface Runtime {
  compile(bytes: Uint8Array): Promise<Module>;
  Module: {
    imports(module: Module): { module: string; name: string; kind: string }[];
    exports(module: Module): { name: string; kind: string }[];
  };
  Instance: new (module: Module, imports: Imports) => { exports: Exports };
  Memory: new (pages: { initial: number; maximum: number }) => Memory;
}

export const wasm = (globalThis as unknown as { WebAssembly: Runtime }).WebAssembly;
