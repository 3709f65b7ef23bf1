import { runAlone } from '@usher/service';
import { watcher } from './watcher.ts';

await runAlone(watcher);
