export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

export const shortened = (text: string, most = 300): string => (text.length > most ? `${text.slice(0, most)}…` : text);

/** Users' text must neither drive a terminal nor forge a line. Each character keeps its column. */
export const printable = (text: string): string =>
  text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, (character) => (/\s/.test(character) ? ' ' : '\uFFFD'));
