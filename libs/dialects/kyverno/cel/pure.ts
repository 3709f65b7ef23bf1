import type { Library } from '@usher/cel';
import { encodingLibrary } from './encodings.ts';
import { imageLibrary } from './image.ts';
import { macroLibrary } from './macros.ts';
import { mathLibrary } from './math.ts';
import { patternLibrary } from './patterns.ts';
import { recordLibrary } from './records.ts';
import { timeLibrary } from './time.ts';
import { x509Library } from './x509.ts';

/** What Kyverno adds to Kubernetes' CEL, less what asks the cluster, a server or a registry. */
export const PURE_LIBRARIES: readonly Library[] = [
  macroLibrary,
  mathLibrary,
  patternLibrary,
  encodingLibrary,
  imageLibrary,
  recordLibrary,
  timeLibrary,
  x509Library,
];
