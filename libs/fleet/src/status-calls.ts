import { defineCall } from '@usher/bus';
import type { FleetStatus } from './status.ts';

/** The first release sends null, and ignores what it is sent. */
type StatusRequest = { readonly withChanges: boolean } | null;

export const STATUS_FROM_AGGREGATOR = defineCall<StatusRequest, FleetStatus>('usher.fleet.status.aggregator');
export const STATUS_FROM_WATCHER = defineCall<StatusRequest, FleetStatus>('usher.fleet.status.watcher');
