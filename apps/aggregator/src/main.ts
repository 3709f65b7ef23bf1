import { runAlone } from '@usher/service';
import { aggregator } from './aggregator.ts';

await runAlone(aggregator);
