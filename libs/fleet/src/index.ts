export type { Activation, Entry, Refusal } from './entry.ts';
export { durationFlag, fleetFlags, signingKeyFlag, verifyKeyFlag, type FleetOptions } from './flags.ts';
export { joinFleet, type Member } from './member/member.ts';
export type { Compiler, Version } from './member/versions.ts';
export { packSnapshot, shortVersion, SNAPSHOT_FORMAT, type PackedSnapshot, type Snapshot } from './snapshot.ts';
export type { FleetStatus, MemberStatus } from './status.ts';
