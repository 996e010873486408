/** Control characters, line separators, and the invisible ones that can hide or reorder their neighbours. */
const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

/** Spells out the characters of a file's text that would otherwise be unseen or misleading. */
export function visible(text = ""): string {
  return text.replace(UNPRINTABLE, (character) => {
    const code = (character.codePointAt(0) ?? 0).toString(16);
    return code.length <= 2 ? `\\x${code.padStart(2, "0")}` : `\\u{${code}}`;
  });
}

/** Shortens a text, but keeps a final offset or index, or else `tail` characters: they tell neighbouring rows apart. */
export function shortened(text: string, width: number, tail = 0): string {
  const kept = /([+-]0x[\da-f]+|\[\d+\])$/.exec(text)?.[0].length ?? tail;
  if (kept <= 0 || text.length <= width || kept >= width) return text;
  return `${text.slice(0, width - kept - 1)}…${text.slice(-kept)}`;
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

export function spaced(hexBytes: string | null | undefined): string {
  return hexBytes?.replace(/\w\w(?=\w)/g, "$& ") ?? "";
}
