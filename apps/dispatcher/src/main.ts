import { runAlone } from '@usher/service';
import { dispatcher } from './dispatcher.ts';

await runAlone(dispatcher);
