import { fleetFlags, joinFleet, type FleetOptions } from '@usher/fleet';
import {
  accessCluster,
  addReviewRoutes,
  clusterFlags,
  clusterObjectsFlag,
  inventoryFlags,
  reviewFlags,
  type ClusterAccessOptions,
  type ReviewOptions,
  type ServiceDefinition,
} from '@usher/service';
import { compilerFlags, createCompiler, type CompilerOptions } from './compiler.ts';
import { openRecorder, recordingFlags, type RecordingOptions } from './recording.ts';
import { reviewHandlers } from './routes.ts';

type EvaluatorOptions = FleetOptions & CompilerOptions & ClusterAccessOptions & ReviewOptions & RecordingOptions;

export const evaluator: ServiceDefinition<EvaluatorOptions> = {
  role: 'evaluator',
  flags: [clusterFlags, clusterObjectsFlag, inventoryFlags, compilerFlags, fleetFlags, reviewFlags, recordingFlags],

  async create(context, options) {
    const cluster = await accessCluster(context, options);
    const recorder = await openRecorder(context, options);
    const member = joinFleet(context, options, ['holds-requests'], await createCompiler(context, cluster, options));
    return {
      routes: (server) => addReviewRoutes(server, context, options, reviewHandlers(member, context.log, recorder)),
      start: () => member.start(),
      unready: () => member.unready(),
      async stop() {
        await member.stop();
        await Promise.all([recorder?.stop(), cluster.close()]);
      },
    };
  },
};
