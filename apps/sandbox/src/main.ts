import { runAlone } from '@usher/service';
import { sandbox } from './sandbox.ts';

await runAlone(sandbox);
