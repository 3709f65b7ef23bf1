import { githubWriter } from './github.ts';
import { junitReport } from './junit.ts';
import { policyReport } from './policy-report.ts';
import { sarifWriter } from './sarif.ts';
import { textWriter } from './text.ts';
import { atTheEnd, growingJson, type ReportWriter } from './writer.ts';

function jsonWriter(): ReportWriter {
  const { add, end } = growingJson({ results: [] });
  return { result: add, end: ({ summary, problems, warnings, notes }) => end({ results: [], summary, problems, warnings, notes }) };
}

export const REPORT_FORMATS = {
  text: textWriter,
  json: jsonWriter,
  junit: () => atTheEnd(junitReport),
  sarif: sarifWriter,
  policyreport: () => atTheEnd(policyReport),
  github: githubWriter,
} satisfies Record<string, () => ReportWriter>;

export type ReportFormat = keyof typeof REPORT_FORMATS;
