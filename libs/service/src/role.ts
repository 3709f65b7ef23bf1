export type Role = 'watcher' | 'evaluator' | 'dispatcher' | 'sandbox' | 'aggregator' | 'auditor';
