import { join } from 'node:path';
import { documents, makeSigningKey, pushImage, scratch, signImage, startMockRegistry } from '@usher/testing';
import { startUsher, type Image } from '@usher/testing';
import { compare, FIGURES_HEAD, figuresRow } from '../compare.ts';
import { verify, type Section } from '../section.ts';
import { reviewLoad, type Server } from '../servers.ts';
import { REVIEWS, TWELVE_RULES } from '../workloads.ts';

const AT_ONCE = 100;

function imageRule(host: string, key: string): string {
  return documents({
    apiVersion: 'policies.kyverno.io/v1',
    kind: 'ImageValidatingPolicy',
    metadata: { name: 'signed' },
    spec: {
      matchConstraints: {
        resourceRules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['pods'] }],
      },
      matchImageReferences: [{ glob: `${host}/*` }],
      attestors: [{ name: 'ci', cosign: { key: { data: key }, ctlog: { insecureIgnoreTlog: true } } }],
      validations: [
        {
          expression:
            '(images.containers + images.initContainers).all(i, verifyImageSignatures(i, [attestors.ci]) > 0)',
        },
      ],
    },
  });
}

/** The good Pod, with this image in each container. */
const reviewWith = (image: string): string =>
  JSON.stringify(JSON.parse(REVIEWS.allowed), (key, value: unknown) => (key === 'image' ? image : value));

async function verifications({ call }: Server): Promise<number> {
  const samples = (await call('/metrics')).text.matchAll(/^usher_image_verifications_total\S* (\d+)$/gm);
  return [...samples].reduce((sum, [, count]) => sum + Number(count), 0);
}

export const images: Section = {
  name: 'images',
  title: 'Signed images',
  method:
    'The twelve Pod rules on `/admit`, without and with an ImageValidatingPolicy, for a Pod whose image is pinned and ' +
    `has been verified. Then ${AT_ONCE} reviews at once of a tag that is new. The registry is a mock on loopback.`,
  programs: ['wrk'],

  async run(bench) {
    const [registry, key] = [await startMockRegistry(), makeSigningKey()];
    const signed = async (repository: string): Promise<Image> => {
      const image = await pushImage(registry, repository);
      await signImage(image, key);
      return image;
    };
    // The twelve rules want images from one registry, which is the mock here.
    const rules = TWELVE_RULES.replaceAll('registry.example.com', registry.host);
    const serve = async (files: Record<string, string>): Promise<Server> => {
      const flags = [
        '--policies',
        scratch(files),
        '--registry-credentials-file',
        join(scratch({ none: '{}' }), 'none'),
      ];
      const usher = await startUsher(['serve', ...flags], { tls: bench.tls });
      return { url: usher.url, call: usher.call, route: '/admit', processes: [usher] };
    };
    try {
      const plain = await serve({ 'rules.yaml': rules });
      const verifying = await serve({ 'rules.yaml': rules, 'images.yaml': imageRule(registry.host, key.publicKey) });
      const [known, unsigned] = [await signed('known'), await pushImage(registry, 'unsigned')];
      await reviewLoad('Without the rule', plain, 'allowed', reviewWith(unsigned.pinned));
      await reviewLoad('With the rule', verifying, 'denied', reviewWith(unsigned.pinned));
      const all = await compare(
        [
          await reviewLoad('No image rule', plain, 'allowed', reviewWith(known.pinned)),
          await reviewLoad('Verified and pinned', verifying, 'allowed', reviewWith(known.pinned)),
        ],
        { ...bench, seconds: 1, warmUpSeconds: 2, rounds: 2 * bench.rounds - 1 },
      );
      const [without, verified] = all;

      const [fresh, before] = [await signed('fresh'), await verifications(verifying)];
      const body = reviewWith(fresh.name);
      await Promise.all(Array.from({ length: AT_ONCE }, () => reviewLoad('A new image', verifying, 'allowed', body)));
      const made = (await verifications(verifying)) - before;
      verify(made > 0, 'Usher', 'it admitted a new image without verifying it');
      return {
        tables: [[['Policies', ...FIGURES_HEAD], ...all.map(figuresRow)]],
        targets: [
          {
            what: 'CPU of a review of a verified, pinned image ÷ one with no image rule',
            value: verified.cpuMicros / without.cpuMicros,
            bound: 'at most',
            limit: 2,
            unit: '×',
          },
          {
            what: `Verifications for ${AT_ONCE} reviews of a new image at once`,
            value: made,
            bound: 'at most',
            limit: 1,
            unit: '×',
          },
        ],
      };
    } finally {
      await registry.stop();
    }
  },
};
