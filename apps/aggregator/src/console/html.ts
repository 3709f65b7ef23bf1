/** Text that is HTML already. Only this module makes it, so anything else that reaches a page is escaped. */
class Markup {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

export type Html = Markup;
export type Content = Html | string | number | false | null | undefined | readonly Content[];

/** Direction overrides and the like are replaced too, since they would reorder what stands beside them. */
function escape(text: string): string {
  return text
    .replace(/[\u202a-\u202e\u2066-\u2069]/g, '\ufffd')
    .replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

function render(content: Content): string {
  if (content instanceof Markup) return content.text;
  if (Array.isArray(content)) return content.map(render).join('');
  return content === false || content == null ? '' : escape(String(content));
}

/** Not named `html`, because formatters rewrite templates of that name. Attribute values must be quoted. */
export function markup(parts: TemplateStringsArray, ...values: Content[]): Html {
  return new Markup(parts.reduce((text, part, i) => text + render(values[i - 1]) + part));
}
