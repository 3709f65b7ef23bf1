import type { Certificates } from '@usher/testing';

/** How long and how often things are measured. */
export interface Effort {
  readonly rounds: number;
  readonly seconds: number;
  readonly warmUpSeconds: number;
  /** The share of the stated counts of reloads, edits and reviews that is run. */
  readonly share: number;
}

export interface Bench extends Effort {
  /** Every server has the same certificate. */
  readonly tls: Certificates;
}

/** The first row is the head. */
export type Table = readonly (readonly string[])[];

export interface Target {
  readonly what: string;
  readonly value: number;
  /** "about" allows a tenth more. */
  readonly bound: 'at least' | 'at most' | 'at most about';
  readonly limit: number;
  readonly unit: '×' | 'ms' | 'MiB';
}

export interface Chart {
  readonly title: string;
  readonly bars: readonly { readonly label: string; readonly value: number }[];
}

export interface Findings {
  readonly tables: readonly Table[];
  readonly targets?: readonly Target[];
  readonly chart?: Chart;
}

export interface Section {
  /** Selects it on the command line. */
  readonly name: string;
  readonly title: string;
  /** What was measured, for the reader of its tables. */
  readonly method: string;
  /** The outside programs that it starts. */
  readonly programs: readonly string[];
  run(bench: Bench): Promise<Findings>;
}

/** Figures of a server that answers wrongly mean nothing, so this ends the run. */
export class WrongVerdict extends Error {}

export function verify(isRight: boolean, who: string, answer: string): void {
  if (!isRight) throw new WrongVerdict(`${who} answered wrongly: ${answer.slice(0, 1000)}`);
}
