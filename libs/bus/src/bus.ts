/** Text that travels beside a message, such as W3C trace context. Names are in lower case. */
export type Headers = Readonly<Record<string, string>>;

export type Unsubscribe = () => void;

/** A message that every subscriber gets. */
export interface Topic<Message> {
  readonly subject: string;
  /** Never set: it only carries the type. */
  readonly message?: Message;
}

/** A request that exactly one of its servers answers. */
export interface Call<Request, Reply> {
  readonly subject: string;
  /** Never set: it only carries the types. */
  readonly exchange?: [Request, Reply];
}

export interface RequestOptions {
  readonly timeoutMs: number;
  /** Aborting rejects the request with `BusCanceled`, and aborts the server's signal. */
  readonly signal?: AbortSignal | undefined;
  readonly headers?: Headers | undefined;
}

export interface Incoming {
  readonly headers: Headers;
  /** Aborted when the caller cancels or its timeout passes. */
  readonly signal: AbortSignal;
}

/** What it throws reaches the caller as a `RemoteError` with the same message. */
export type Handler<Request, Reply> = (request: Request, incoming: Incoming) => Reply | Promise<Reply>;

export interface StoredValue {
  readonly value: string;
  readonly revision: number;
}

export interface KeyValueStore {
  /** Sees every write that ended before the read began, unless its node is cut off: see `Attendance`. */
  get(key: string): Promise<StoredValue | undefined>;
  /** Writes only over `revision` (0 for no value) and gives the new one. Otherwise rejects with `WriteConflict`. */
  put(key: string, value: string, revision: number): Promise<number>;
}

/**
 * For a store on several nodes. One that is cut off from the others answers reads for a while as if it still led, and
 * messages between two clients can be lost while both reach the store. An acknowledged write is proof against both.
 * On a single server, these do nothing.
 */
export interface Attendance {
  /** A read that follows it sees every earlier write. False if the client's permissions forbid it. */
  mark(name: string): Promise<boolean>;
  list(): Promise<string[]>;
  /** Removes the marks that were last made before that revision of the key-value store. */
  clear(revision: number): Promise<void>;
}

export interface JournalLimits {
  readonly maxBytes: number;
  readonly maxAgeMs: number;
}

/** Texts in the order of their arrival, numbered from 1. The oldest are discarded at its limits. */
export interface Journal {
  /** Resolves once the text is stored. A retry with the same `id` is stored once. */
  append(id: string, text: string): Promise<void>;
  /** Undefined until it exists. One that is created anew has another `identity`. */
  state(): Promise<(JournalLimits & { identity: string; first: number; last: number }) | undefined>;
  /** Undefined for a text that has been discarded. */
  read(sequence: number): Promise<string | undefined>;
  /** Creates it once the other stores exist, and says whether it does. With `overrules`, replaces other limits. */
  keep(limits: JournalLimits, overrules: boolean): Promise<boolean>;
}

export interface ObjectStore {
  get(name: string): Promise<Uint8Array | undefined>;
  put(name: string, bytes: Uint8Array): Promise<void>;
  delete(name: string): Promise<void>;
  list(): Promise<string[]>;
}

/**
 * Messages are JSON values, with bigints for large integers. In memory they are passed by reference,
 * so neither side may change one. Delivery is at most once, and never within the sender's own call.
 */
export interface Bus {
  readonly connected: boolean;
  onConnectionChange(listener: (connected: boolean) => void): Unsubscribe;
  /** Drops the message while the bus is down. */
  publish<Message>(topic: Topic<Message>, message: Message, headers?: Headers): void;
  subscribe<Message>(topic: Topic<Message>, listener: (message: Message, headers: Headers) => void): Unsubscribe;
  /** Rejects with a `BusError`, at once if the bus is down or nobody serves the call. */
  request<Request, Reply>(call: Call<Request, Reply>, request: Request, options: RequestOptions): Promise<Reply>;
  /** Joins the call's queue group. The result leaves it, and resolves once the requests taken are answered. */
  serve<Request, Reply>(call: Call<Request, Reply>, handler: Handler<Request, Reply>): () => Promise<void>;
  readonly values: KeyValueStore;
  readonly objects: ObjectStore;
  readonly attendance?: Attendance | undefined;
  readonly journal?: Journal | undefined;
  /** What an operator should know of the stores. Only a bus that looks after them has it. */
  readonly notice?: (() => string | undefined) | undefined;
  close(): Promise<void>;
}

/** The part of a logger that a bus needs. */
export interface BusLog {
  info(fields: object, message: string): void;
  warn(fields: object, message: string): void;
}

/** Subjects are constants. Whatever varies, such as an id or a hook's name, goes in the message. */
function checked(subject: string): string {
  if (!/^usher(\.[a-z-]+)+$/.test(subject)) throw new Error(`${JSON.stringify(subject)} is not a subject of Usher's`);
  return subject;
}

export function defineTopic<Message>(subject: string): Topic<Message> {
  return { subject: checked(subject) };
}

export function defineCall<Request, Reply>(subject: string): Call<Request, Reply> {
  return { subject: checked(subject) };
}
