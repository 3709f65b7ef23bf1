export { MAX_LIMIT } from './filter.ts';
export { retentionFlags, writerFlags, type RetentionOptions, type WriterOptions } from './flags.ts';
export { keepDecisionStream } from './keeper.ts';
export { openDecisionReader, type DecisionReader } from './reader.ts';
export { RESULTS, type LoggedDecision, type LoggedHook, type Result } from './record.ts';
export { logReviews, type DecisionLog } from './reviews.ts';
export type { DecisionPage } from './store.ts';
export { decisionLine, explainDecision } from './text.ts';
export { openDecisionWriter } from './writer.ts';
