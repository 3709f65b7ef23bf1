// How a dialect lets `usher test` run the test files of its own format.
import type { KubeObject } from '@usher/api';
import type { Json } from '@usher/json';
import type { Amend, Configuration, Document, Loaded, Position, Problem } from '@usher/manifests';
import type { AdmissionEngine } from './engine.ts';
import type { OutsidePort } from './outside.ts';

export interface TestOutcome {
  readonly name: string;
  readonly position: Position;
  /** Empty for a pass. */
  readonly failures: readonly string[];
  /** Why it was not judged. It then neither passes nor fails. */
  readonly notRun?: string;
}

/** What `usher test` lends one suite. A path is taken from the suite's directory. */
export interface TestBench {
  /** The documents of a file, or of every file in a directory, with lists expanded. Rejects if one cannot be read. */
  read(path: string, beside?: Document): Promise<Document[]>;
  /** As `--policies` would. Reporting the problems is up to the caller. */
  load(paths: readonly string[], amend?: Amend): Promise<Loaded>;
  /** An engine that looks up these objects. `mock` gets what the command's flags let it ask outside, if anything. */
  start(
    configuration: Configuration,
    objects: readonly KubeObject[],
    mock?: (real: OutsidePort | undefined) => OutsidePort,
  ): Promise<AdmissionEngine>;
  /** Milliseconds since 1970. */
  readonly clock: () => number;
  /** For a suite that is wrong, rather than a policy. After an error, the command exits with 2. */
  report(problem: Problem): void;
}

/** An exception is reported as a problem of the suite. */
export type RunSuite = (suite: Document, bench: TestBench) => AsyncIterable<TestOutcome>;

export interface TestFormat {
  /** Names that start with a dot, which the search for suites would otherwise pass over. */
  readonly hiddenFolders?: readonly string[];
  /** `value` is null for a file that could not be parsed. */
  claims(value: Json, file: string): boolean;
  load(): Promise<RunSuite>;
}
