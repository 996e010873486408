/** Control characters, line separators, and the invisible ones that can hide or reorder their neighbours. */
const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

/** Spells out the characters of a file's text that would otherwise be unseen or misleading. */
export function visible(text = ""): string {
  return text.replace(UNPRINTABLE, (character) => {
    const code = (character.codePointAt(0) ?? 0).toString(16);
    return code.length <= 2 ? `\\x${code.padStart(2, "0")}` : `\\u{${code}}`;
  });
}

/** Shortens a text from its end, but keeps a final offset or index: that is what tells neighbouring rows apart. */
export function keepingSuffix(text: string, width: number): string {
  const suffix = /([+-]0x[\da-f]+|\[\d+\])$/.exec(text)?.[0];
  return suffix ? keepingTail(text, width, suffix.length) : text;
}

function keepingTail(text: string, width: number, tail: number): string {
  if (text.length <= width || tail <= 0 || tail >= width) return text;
  return `${text.slice(0, width - tail - 1)}…${text.slice(-tail)}`;
}

/** Empties the brackets that lie within `kept` others. Rust's `<T as Trait>` and Go's `(*T)` are no arguments, so they do not count. */
function withoutArguments(name: string, kept: number): string {
  const depths = [0];
  let shown = "";
  for (const { 0: token, index } of name.matchAll(/operator(?:[<>=-]+|\(\))|->|\(\)|\w?<|\w?\((?!\))|./gs)) {
    const isClosing = (token === ">" || token === ")") && depths.length > 1;
    if (isClosing) depths.pop();
    const depth = depths.at(-1) ?? 0;
    if (depth <= kept) shown += token;
    if (!/^.?[<(]$/.test(token)) continue;
    const isQualifier = token.length === 1 && !/[<=>)-]$/.test(name[index - 1] ?? "");
    depths.push(isQualifier ? depth : depth + 1);
    if (depth === kept && !isQualifier) shown += "…";
  }
  return shown;
}

/** Shortens the name of a function, a type or a file. It loses its arguments first, and then the scopes around it. */
export function shortName(name: string, width: number): string {
  let short = name;
  for (const kept of [1, 0]) if (short.length > width) short = withoutArguments(name, kept);
  return keepingTail(short, width, Math.floor(width * 0.7));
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
