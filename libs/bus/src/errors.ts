export class BusError extends Error {
  /** The subject, key or object concerned. */
  readonly subject: string;

  constructor(subject: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.subject = subject;
  }
}

export class BusUnavailable extends BusError {
  constructor(subject: string, options?: ErrorOptions) {
    super(subject, `the bus is not connected (${subject})`, options);
  }
}

export class NoResponders extends BusError {
  constructor(subject: string) {
    super(subject, `no service answers on ${subject}`);
  }
}

export class BusTimeout extends BusError {
  constructor(subject: string, timeoutMs: number) {
    super(subject, `no answer on ${subject} within ${Math.round(timeoutMs)} ms`);
  }
}

export class BusCanceled extends BusError {
  constructor(subject: string, options?: ErrorOptions) {
    super(subject, `the request on ${subject} was canceled`, options);
  }
}

/** The server's handler threw. The message is the handler's own. */
export class RemoteError extends BusError {}

export class WriteConflict extends BusError {
  constructor(key: string, options?: ErrorOptions) {
    super(key, `another writer changed ${key}`, options);
  }
}
