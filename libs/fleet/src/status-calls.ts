import { defineCall } from '@usher/bus';
import type { FleetStatus } from './status.ts';

export const STATUS_FROM_AGGREGATOR = defineCall<null, FleetStatus>('usher.fleet.status.aggregator');
export const STATUS_FROM_WATCHER = defineCall<null, FleetStatus>('usher.fleet.status.watcher');
