import { logReviews, openDecisionWriter, writerFlags, type WriterOptions } from '@usher/decisions';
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
import { createShadow, shadowFlags, type ShadowOptions } from './shadow/index.ts';

type EvaluatorOptions = FleetOptions &
  CompilerOptions &
  ClusterAccessOptions &
  ReviewOptions &
  RecordingOptions &
  WriterOptions &
  ShadowOptions;

export const evaluator: ServiceDefinition<EvaluatorOptions> = {
  role: 'evaluator',
  hasWorkers: true,
  flags: [
    clusterFlags,
    clusterObjectsFlag,
    inventoryFlags,
    compilerFlags,
    fleetFlags,
    reviewFlags,
    recordingFlags,
    writerFlags,
    shadowFlags,
  ],

  async create(context, options) {
    const cluster = await accessCluster(context, options);
    const recorder = await openRecorder(context, options);
    const writer = await openDecisionWriter(context, options);
    const decisions = writer && logReviews(writer);
    const shadow = createShadow(context, options);
    const compiler = { ...(await createCompiler(context, cluster, options)), candidateChanged: shadow.follow };
    const member = joinFleet(context, options, ['holds-requests', 'tries-candidates'], compiler);
    return {
      routes: (server) =>
        addReviewRoutes(server, context, options, reviewHandlers(member, shadow, context.log, decisions, recorder)),
      start: () => member.start(),
      unready: () => member.unready(),
      async stop() {
        shadow.follow(undefined);
        await member.stop();
        await Promise.all([recorder?.stop(), writer?.stop(), cluster.close()]);
      },
    };
  },
};
