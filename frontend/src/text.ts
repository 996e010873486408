/** Control characters, line separators, and the invisible ones that can hide or reorder their neighbours. */
const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

/** Spells out the characters of a file's text that would otherwise be unseen or misleading. */
export function visible(text = ""): string {
  return text.replace(UNPRINTABLE, (character) => {
    const code = (character.codePointAt(0) ?? 0).toString(16);
    return code.length <= 2 ? `\\x${code.padStart(2, "0")}` : `\\u{${code}}`;
  });
}

/** Shortens a name from its end, but keeps a final offset or index: that is what tells neighbouring rows apart. */
export function keepingSuffix(text: string, width: number): string {
  const suffix = /([+-]0x[\da-f]+|\[\d+\])$/.exec(text)?.[0];
  if (!suffix || text.length <= width || suffix.length >= width) return text;
  return `${text.slice(0, width - suffix.length - 1)}…${suffix}`;
}

export function grouped(count: number): string {
  return count.toLocaleString("en");
}

export function counted(count: number, noun: string): string {
  return `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function byteSize(bytes: number): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), 3);
  return power === 0 ? counted(bytes, "byte") : `${(bytes / 1000 ** power).toFixed(1)} ${" kMG"[power]}B`;
}

/** Ends one of the core's messages with a full stop. It gets a capital too, unless it may begin with a name. */
export function sentence(message: string): string {
  const capitalise = (word: string) => word.charAt(0).toUpperCase() + word.slice(1);
  return visible(message)
    .replace(
      /^(an?|the|no|nothing|it|this|there|part|cancelled|internal|every|moved|taken|hot|left|applied)( |$)/,
      capitalise,
    )
    .replace(/[^.]$/, "$&.");
}

export function spaced(hexBytes: string | null | undefined): string {
  return hexBytes?.replace(/\w\w(?=\w)/g, "$& ") ?? "";
}
