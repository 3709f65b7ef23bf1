export { auditor, optionalAuditor, type AuditorOptions } from './auditor.ts';
