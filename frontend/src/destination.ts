type Texts<Key extends string> = { [K in Key]?: string };

/** What each view can be told to show. It is all text, so that a URL can hold it. */
export interface Places {
  members: Texts<"name">;
  overview: Texts<never>;
  findings: Texts<"severity" | "family" | "text" | "rule">;
  relocations: Texts<"table" | "type" | "symbol" | "place" | "target" | "sort" | "row">;
  /** `function` is a name or an address in one, `address` an instruction to mark, and `name` narrows the list. */
  code: Texts<"function" | "address" | "mode" | "overlay" | "syntax" | "lines" | "name" | "sort">;
  dwarf: Texts<"mode" | "die" | "search" | "tag" | "unit" | "source" | "line" | "address">;
  types: Texts<"die" | "name" | "contains" | "sort">;
  sections: Texts<"mode" | "row">;
  symbols: Texts<"name" | "table" | "row">;
  bytes: Texts<"section" | "offset">;
  compare: Texts<"function" | "status">;
  rewrite: Texts<never>;
}

export type View = keyof Places;

export type Destination = { [V in View]: { view: V } & Places[V] }[View];

/** Where a link leads, as the detail of a `go` event. A name or an address has yet to be looked up; with `overlay`, code is shown as a graph. */
export type Target = Destination | { at: string; overlay?: string };

export function placeAt(at: string | null | undefined): Target | undefined {
  return at ? { at } : undefined;
}

/** A row's number, from a place that anyone may have typed. */
export function rowNumber(text: string | undefined): number | undefined {
  const row = Number(text || NaN);
  return Number.isSafeInteger(row) && row >= 0 ? row : undefined;
}
