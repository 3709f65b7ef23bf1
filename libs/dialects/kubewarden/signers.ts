// Kubewarden's ways of naming a signer, for its host calls and for its verification.yml.
import type { Signer } from '@usher/api';

type Annotations = Record<string, string> | undefined;

const GITHUB_ACTIONS = 'https://token.actions.githubusercontent.com';

/** Kubewarden never asks for a signed certificate timestamp. */
const signer = (fields: Signer, annotations: Annotations): Signer => ({
  ...fields,
  ignoreCertificateLog: true,
  ...(annotations && { annotations }),
});

export const byKey = (key: string, annotations: Annotations): Signer => signer({ key, ignoreLog: true }, annotations);

export const bySubject = (issuer: string, subject: string, annotations: Annotations): Signer =>
  signer({ identities: [{ issuer, subject }] }, annotations);

/** The final slash keeps `…/acme` from matching `…/acme-fake`. */
export const byUrlPrefix = (issuer: string, prefix: string, annotations: Annotations): Signer =>
  signer({ identities: [{ issuer, subjectPrefix: prefix.endsWith('/') ? prefix : `${prefix}/` }] }, annotations);

export function byGithub(owner: string, repo: string | undefined, annotations: Annotations): Signer {
  const githubRepository = repo ? `${owner}/${repo}` : owner;
  const identity = { issuer: GITHUB_ACTIONS, subjectPrefix: 'https://github.com/', githubRepository };
  return signer({ identities: [identity] }, annotations);
}

export const byCertificate = (
  certificate: string,
  roots: string | undefined,
  needsLog: boolean,
  annotations: Annotations,
): Signer => signer({ certificate, ...(roots && { roots }), ignoreLog: !needsLog }, annotations);
