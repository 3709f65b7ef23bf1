/** The blocks of a PEM text that have this label, such as `CERTIFICATE`, each with a final line break. */
export function pemBlocks(text: string, label: string): string[] {
  const blocks = text.matchAll(/-----BEGIN ([A-Z0-9 ]+)-----[^-]+-----END \1-----/g);
  return [...blocks].filter((block) => block[1] === label).map(([block]) => `${block}\n`);
}
