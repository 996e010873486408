// A place says all that is on show: the file, the view, its filters and its selection. It is all text, so that a URL can hold it.
import type { Place as FindingPlace, LocateRequest } from "../../jsbridge/src";

type Texts<Key extends string> = { [K in Key]?: string };

/** Which file is shown. */
export interface Origin {
  /** Where the files come from, unless the user has dropped them. */
  sample?: string;
  urls?: string[];
  /** `id` tells a file by its contents. `file` is its name, which is enough in a link that is written by hand. */
  id?: string;
  file?: string;
  member?: string;
  /** The id of the file to compare with, or "none". Without it, the contents of the files decide. */
  original?: string;
  originalMember?: string;
}

type FindingFilter = "severity" | "family" | "text";

/** What each view can be told to show. `row` is the chosen row of the view's list, as its filters leave that. */
export interface Places {
  /** `thread` and `frame` choose whose variables are shown. */
  crash: Texts<"thread" | "frame">;
  members: Texts<"name" | "row">;
  overview: Texts<never>;
  findings: Texts<FindingFilter | "rule">;
  /** `root` is the id of an archive, and `path` stands for LD_LIBRARY_PATH. */
  libraries: Texts<"root" | "path" | "symbol">;
  /** Here `row` is a filter, for the entry of that index in its table, and `chosen` is the chosen row. */
  relocations: Texts<"table" | "type" | "symbol" | "place" | "target" | "sort" | "row" | "chosen">;
  /** `function` is a name or an address in one, `address` an instruction, `block` an index in the graph, and `name` narrows the list. */
  code: Texts<"function" | "address" | "block" | "mode" | "overlay" | "syntax" | "lines" | "name" | "sort">;
  dwarf: Texts<"mode" | "die" | "search" | "tag" | "unit" | "source" | "line" | "address" | "row">;
  types: Texts<"die" | "name" | "contains" | "sort" | "row">;
  /** `type` is the ID of the chosen one. */
  btf: Texts<"type" | "contains" | "kind" | "row">;
  kernels: Texts<"missing">;
  sections: Texts<"mode" | "row">;
  symbols: Texts<"name" | "table" | "row">;
  bytes: Texts<"section" | "offset">;
  compare: Texts<FindingFilter | "function" | "status" | "row" | "oldBlock" | "newBlock">;
  rewrite: Texts<never>;
}

export type View = keyof Places;

export type Destination = { [V in View]: { view: V } & Places[V] }[View];

export interface Place {
  origin: Origin;
  /** Without one, the file opens on its first tab. */
  destination?: Destination;
}

/** Something that the core has yet to find. With `overlay`, code is shown as a graph. */
export interface LookUp {
  locate: LocateRequest;
  overlay?: string;
}

/** Where a link leads, as the detail of a `go` event. With an origin it leads out of the file on show. */
export type Target = Destination | LookUp | { finding: FindingPlace; rule: string } | { origin: Origin; to?: Target };

/** A choice among the things that share a name. */
export interface Offer {
  name: string;
  detail: string;
  target: Target;
}

export function placeAt(at: string | null | undefined): Target | undefined {
  return at ? { locate: { at } } : undefined;
}

/** Where a call or a jump to an address arrives: past the PLT, if the file defines the function. */
export function calleeAt(at: string | null | undefined): Target | undefined {
  return at ? { locate: { at, throughPLT: true } } : undefined;
}

/** A row's number, from a place that anyone may have typed. */
export function rowNumber(text: string | undefined): number | undefined {
  const row = Number(text || NaN);
  return Number.isSafeInteger(row) && row >= 0 ? row : undefined;
}
