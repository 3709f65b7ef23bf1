import { runAlone } from '@usher/service';
import { auditor } from './auditor.ts';

await runAlone(auditor);
