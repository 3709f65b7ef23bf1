import { didYouMean, formatPath, type Problem } from '@usher/manifests';
import type { Fault } from '@usher/objects';
import type { Locate } from '../entries.ts';
import type { Manifest } from './judge.ts';

export function describeFault(fault: Fault): Pick<Problem, 'field' | 'message' | 'hint'> {
  const field = formatPath(fault.path);
  if ('expected' in fault) return { field, message: `must be ${fault.expected}, or a cluster refuses the object` };
  const hint = didYouMean(String(fault.path.at(-1)), fault.known);
  return { field, message: 'unknown field: a cluster drops it, so no policy sees it', ...(hint && { hint }) };
}

export function faultProblem(fault: Fault, object: Manifest, locate: Locate): Problem {
  // SOPS replaces values with ciphertext, which is decrypted before a cluster sees it.
  const isRefused = 'expected' in fault && !object.sops;
  return { ...locate(fault.path, 'key'), severity: isRefused ? 'error' : 'warning', ...describeFault(fault) };
}
