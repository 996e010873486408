// The URL's fragment, which no server sees, says what is open and what is on show.
import type { Destination } from "./destination";
import type { Trail } from "./trail";

/** Where the files come from. `file` chooses one of them or, alone, names one that was dropped. */
export interface Origin {
  sample?: string;
  urls?: string[];
  file?: string;
  member?: string;
}

const ORIGIN_KEYS = ["sample", "url", "file", "member"];

export function readOrigin(): Origin {
  const params = new URLSearchParams(location.hash.slice(1));
  const [sample, url, file, member] = ORIGIN_KEYS.map((key) => params.get(key) ?? undefined);
  return { sample, urls: url ? params.getAll("url") : undefined, file, member };
}

export function writeFragment({ urls = [], ...origin }: Origin, destination: Destination | undefined, isStep: boolean) {
  const entries = [...urls.map((url) => ["url", url]), ...Object.entries({ ...origin, ...destination })];
  const fragment = `#${new URLSearchParams(entries.filter(([, value]) => value) as string[][])}`;
  history[isStep && fragment !== (location.hash || "#") ? "pushState" : "replaceState"](null, "", fragment);
}

/** The browser's own history. */
export const fragmentTrail: Trail = {
  get current() {
    const params = [...new URLSearchParams(location.hash.slice(1))].filter(([key]) => !ORIGIN_KEYS.includes(key));
    const destination = Object.fromEntries(params);
    return destination.view ? (destination as Destination) : undefined;
  },
  record: (destination, isStep) => writeFragment(readOrigin(), destination, isStep),
};
