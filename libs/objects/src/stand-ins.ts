// Values that only a cluster can choose. They are fixed, so that the same input always gives the same report.
export const GENERATED_SUFFIX = 'xxxxx';
export const REVISION_HASH = 'xxxxxxxxxx';
export const UID = '00000000-0000-4000-8000-000000000000';
export const TIMESTAMP = '2000-01-01T00:00:00Z';
export const CLUSTER_IP = '10.96.0.100';
export const FIRST_NODE_PORT = 30000;
export const NODE_NAME = 'node';
