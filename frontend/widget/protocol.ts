// What a page and its frame say to each other. The frame's origin is opaque, so each end checks `event.source`.

export type Scheme = "light" | "dark";

export type ToViewer =
  | { type: "open"; file: File; module: Blob; scheme: Scheme }
  /** The page's other attachments, for a crash report, and why any of them is absent. */
  | { type: "others"; files: File[]; problems: string[] }
  | { type: "layout"; expanded: boolean };

export type FromViewer =
  | { type: "ready" }
  | { type: "opened"; isReport: boolean }
  | { type: "height"; pixels: number }
  | { type: "expand"; expanded: boolean };
