import { randomUUID } from 'node:crypto';
import { BusUnavailable, createMemoryBus, type Bus } from '@usher/bus';
import { createHealth, type Role, type ServiceContext } from '@usher/service';
import pino from 'pino';
import { Registry } from 'prom-client';
import { onTestFinished, vi } from 'vitest';
import type { FleetOptions } from '../flags.ts';
import { joinFleet } from '../member/member.ts';
import { Publisher, type PublisherOptions } from '../publisher/publisher.ts';
import { packSnapshot, type Snapshot } from '../snapshot.ts';

const TRAITS = {
  evaluator: ['holds-requests', 'tries-candidates'],
  dispatcher: ['serves-calls'],
  sandbox: ['serves-calls', 'needs-modules'],
  /** A role that the fleet's code has never heard of. */
  stranger: ['needs-modules'],
} as const;

export const snapshotOf = (name: string, modules?: Snapshot['modules']) =>
  packSnapshot({ resources: [], hashes: {}, kubeConfigFiles: {}, authorizationHash: name }, modules);

/**
 * One service's end of a bus with several nodes. While `deaf` it gets no messages, while `mute` it sends none, and
 * while `down` nothing at all works.
 */
function plugInto(shared: Bus, marks: Map<string, number>) {
  const listeners: ((connected: boolean) => void)[] = [];
  const reconnect = () => {
    faults.down = false;
    listeners.forEach((listener) => listener(true));
  };
  const faults = { deaf: false, mute: false, down: false, reconnect };
  const guard =
    <Args extends unknown[], Result>(work: (...args: Args) => Promise<Result>) =>
    (...args: Args) =>
      faults.down ? Promise.reject(new BusUnavailable('test')) : work(...args);
  const bus: Bus = {
    ...shared,
    get connected() {
      return !faults.down;
    },
    onConnectionChange: (listener) => (listeners.push(listener), () => {}),
    publish: (...args) => void (faults.down || faults.mute || shared.publish(...args)),
    subscribe: (topic, listener) =>
      shared.subscribe(topic, (...args) => faults.deaf || faults.down || listener(...args)),
    values: { get: guard(shared.values.get), put: guard(shared.values.put) },
    attendance: {
      mark: guard(async (name) => Boolean(marks.set(name, (await shared.values.get('lease'))?.revision ?? 0))),
      list: guard(async () => [...marks.keys()]),
      clear: guard(async (before) => marks.forEach((revision, name) => revision < before && marks.delete(name))),
    },
  };
  return { bus, faults };
}

/** A fleet in one process, on a clock that moves only when the test says so. */
export function simulateFleet() {
  vi.useFakeTimers();
  const bus = createMemoryBus();
  const marks = new Map<string, number>();
  const stops: (() => Promise<void>)[] = [];
  const pass = async (ms = 0) => void (await vi.advanceTimersByTimeAsync(ms));
  onTestFinished(async () => {
    const stopped = Promise.all(stops.map((stop) => stop()));
    await pass(10_000);
    await stopped;
    vi.useRealTimers();
  });

  function plug(role: Role, id: string) {
    const { bus: own, faults } = plugInto(bus, marks);
    const log = pino({ level: 'silent' });
    const context: ServiceContext = {
      role,
      id,
      instance: randomUUID(),
      embedded: false,
      bus: own,
      log,
      registry: new Registry(),
      health: createHealth(),
    };
    return { context, faults };
  }

  return {
    bus,
    pass,
    async member(role: keyof typeof TRAITS, options: FleetOptions = {}, check: (name: string) => unknown = () => {}) {
      const { context, faults } = plug(role as Role, role);
      const held = new Set<string>();
      const trials: (string | undefined)[] = [];
      const member = joinFleet(context, options, TRAITS[role], {
        candidateChanged: (candidate) => void trials.push(candidate?.trial),
        async compile({ configuration: { authorizationHash: name = '' } }) {
          await check(name);
          held.add(name);
          return name;
        },
        dispose: (name) => void held.delete(name),
      });
      stops.push(member.stop);
      await member.start();
      await pass();
      return { ...member, context, faults, held, trials, answer: async () => (await member.current())?.compiled };
    },
    /** Waits until it has had time to lead and to swap, if it can. */
    async watcher(id: string, files: string, options: PublisherOptions = {}) {
      const { context, faults } = plug('watcher', id);
      const publisher = new Publisher(context, options, () => {});
      stops.push(() => publisher.stop());
      publisher.offer(snapshotOf(files));
      await publisher.restore();
      await publisher.start();
      await pass(10_000);
      const edit = (name: string, modules?: Snapshot['modules']) =>
        pass(void publisher.offer(snapshotOf(name, modules)));
      return { publisher, faults, edit };
    },
  };
}
