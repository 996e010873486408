import type { RelocsRequest } from "../../jsbridge/src";

export type RelocFilter = Omit<RelocsRequest, "demangle" | "offset" | "limit">;

export interface CodePlace {
  /** A name, or an address in it. */
  function?: string;
  /** An instruction whose block to show. */
  address?: string;
}

/** A view, and what to show in it. A link emits one as a `go` event. */
export type Destination =
  | { view: "overview" | "findings" | "members" }
  | { view: "relocations"; filter?: RelocFilter }
  | ({ view: "code" } & CodePlace);

export type View = Destination["view"];
