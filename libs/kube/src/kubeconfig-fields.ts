import { getOwn, isJsonObject, type Json, type JsonObject } from '@usher/json';

/** Names the file and the field, and never quotes a value. */
export class KubeconfigError extends Error {}

/** Typed access to one mapping of a kubeconfig. Null and the empty string count as absent, as they do in Go. */
export class Fields {
  readonly #object: JsonObject;
  readonly #file: string;
  readonly #path: string;

  constructor(value: unknown, file: string, path: string) {
    if (value != null && !isJsonObject(value)) throw new KubeconfigError(`${file}: ${path || 'it'} must be a mapping`);
    this.#object = value ?? {};
    this.#file = file;
    this.#path = path;
  }

  fail(key: string, problem: string): never {
    throw new KubeconfigError(`${this.#file}: ${this.#pathOf(key)} ${problem}`);
  }

  keys(): string[] {
    return Object.keys(this.#object);
  }

  has(key: string): boolean {
    return this.#get(key) !== undefined;
  }

  string(key: string): string | undefined {
    const value = this.#get(key);
    return value === undefined || typeof value === 'string' ? value : this.fail(key, 'must be a string');
  }

  boolean(key: string): boolean | undefined {
    const value = this.#get(key);
    return value === undefined || typeof value === 'boolean' ? value : this.fail(key, 'must be true or false');
  }

  strings(key: string): string[] {
    return this.#list(key).map((item) => (typeof item === 'string' ? item : this.fail(key, 'must hold only strings')));
  }

  child(key: string): Fields {
    return new Fields(this.#get(key), this.#file, this.#pathOf(key));
  }

  items(key: string): Fields[] {
    return this.#list(key).map((item, index) => new Fields(item, this.#file, `${this.#pathOf(key)}[${index}]`));
  }

  #list(key: string): Json[] {
    const value = this.#get(key) ?? [];
    return Array.isArray(value) ? value : this.fail(key, 'must be a list');
  }

  #get(key: string): Json | undefined {
    const value = getOwn(this.#object, key);
    return value === null || value === '' ? undefined : value;
  }

  #pathOf(key: string): string {
    return this.#path ? `${this.#path}.${key}` : key;
  }
}
