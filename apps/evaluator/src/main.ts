import { runAlone } from '@usher/service';
import { evaluator } from './index.ts';

await runAlone(evaluator);
