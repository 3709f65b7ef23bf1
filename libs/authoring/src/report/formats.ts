import { stringifyJson } from '@usher/json';
import { summaryOf, type Report } from '../check/result.ts';
import { junitReport } from './junit.ts';
import { policyReport } from './policy-report.ts';
import { sarifReport } from './sarif.ts';
import { textReport } from './text.ts';

export const REPORT_FORMATS = {
  text: textReport,
  json: (report: Report): string => `${stringifyJson({ summary: summaryOf(report), ...report }, 2)}\n`,
  junit: junitReport,
  sarif: sarifReport,
  policyreport: policyReport,
} as const;

export type ReportFormat = keyof typeof REPORT_FORMATS;
