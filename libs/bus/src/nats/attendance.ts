import { PermissionViolationError, type NatsConnection } from '@nats-io/transport-node';
import type { Attendance } from '../bus.ts';
import { BUCKET, VALUE_STREAM, type Stores } from './buckets.ts';

const KEY_PREFIX = 'present.';
const SUBJECT_PREFIX = `$KV.${BUCKET}.${KEY_PREFIX}`;

/** A server that is in no cluster and has JetStream is the store, and cannot be cut off from itself. */
const isAlone = ({ info }: NatsConnection): boolean => Boolean(info?.jetstream && !info.cluster);

const isForbidden = (error: unknown): boolean =>
  error instanceof PermissionViolationError || (error instanceof Error && isForbidden(error.cause));

/** Each mark is an empty key of the key-value bucket. */
export function createAttendance(open: () => Promise<Stores>): Attendance {
  return {
    async mark(name) {
      const { connection, values } = await open();
      try {
        if (!isAlone(connection)) await values.put(KEY_PREFIX + name, '');
        return true;
      } catch (error) {
        if (isForbidden(error)) return false;
        throw error;
      }
    },
    async list() {
      const { connection, manager } = await open();
      if (isAlone(connection)) return [];
      const { state } = await manager.streams.info(VALUE_STREAM, { subjects_filter: `${SUBJECT_PREFIX}*` });
      return Object.keys(state.subjects ?? {}).map((subject) => subject.slice(SUBJECT_PREFIX.length));
    },
    async clear(revision) {
      const { connection, manager } = await open();
      // To the server, a sequence of 0 or 1 means no limit.
      if (isAlone(connection) || revision <= 1) return;
      await manager.streams.purge(VALUE_STREAM, { filter: `${SUBJECT_PREFIX}*`, seq: revision });
    },
  };
}
