export const MIB = 1024 * 1024;
export const PAGE_BYTES = 65_536;

/** A policy that the standard Go compiler links with Kubernetes' libraries takes tens of megabytes. */
export const MAX_MODULE_BYTES = 128 * MIB;
export const MAX_MEMORY_BYTES = 256 * MIB;

/** Tables live outside a guest's memory. Compilers make one or two, with an entry for each function. */
export const MAX_TABLES = 4;
export const MAX_TABLE_ENTRIES = 500_000;

/** Kubernetes stores objects of up to 3 MB, and one that is sent as a JSON string can double. */
export const MAX_OUTPUT_BYTES = 8 * MIB;

/** What one call may read from the cluster at once. */
export const MAX_HOST_REPLY_BYTES = 64 * MIB;

/** For each call. The rest is dropped. */
export const MAX_LOG_LINES = 100;
export const MAX_LOG_LINE_BYTES = 2048;

/** Kubewarden's default. */
export const DEFAULT_EVAL_SECONDS = 2;

/** A module's first call also generates its machine code, so the check at load gets longer than a review. */
export const CHECK_SECONDS = 10;

/** Of a call under `oci` or `net`. A chain of certificates, as lists of numbers, takes some tens of kilobytes. */
export const MAX_OUTSIDE_CALL_LENGTH = 256 * 1024;

/** How many such calls one run collects, to be made together. */
export const MAX_NEEDS = 16;
