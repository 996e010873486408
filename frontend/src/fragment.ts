// The URL's fragment, which no server sees, is the place.
import type { Destination, Place } from "./place";
import { samples } from "./samples";
import type { Trail } from "./trail";

/** A held arrow key changes the place more often than browsers let a page change its URL: Safari allows 100 times in 10 s. */
const WRITE_MILLISECONDS = 120;

function parse(fragment: string): Place {
  const params = new URLSearchParams(fragment.slice(1));
  const { sample, url, id, file, member, original, originalMember, ...destination } = Object.fromEntries(params);
  const wholeSample = file || id || member ? undefined : samples.find(({ id }) => id === sample);
  return {
    origin: { sample, urls: url ? params.getAll("url") : undefined, file, id, member, original, originalMember },
    destination: destination.view ? (destination as Destination) : wholeSample?.destination,
  };
}

function format({ origin: { urls = [], ...origin }, destination }: Place): string {
  const entries = [...urls.map((url) => ["url", url]), ...Object.entries({ ...origin, ...destination })];
  return `#${new URLSearchParams(entries.filter(([, value]) => value) as string[][])}`;
}

/** The browser's own history. */
export class FragmentTrail implements Trail {
  current = parse(location.hash);

  #pause: number | undefined;
  #isUnwritten = false;

  /** `onWalk` is called when the user has gone back or forward, or has edited the URL. */
  constructor(onWalk: () => void) {
    addEventListener("popstate", () => {
      this.#isUnwritten = false;
      this.current = parse(location.hash);
      onWalk();
    });
  }

  record(place: Place, isStep: boolean) {
    if (isStep && format(place) !== format(this.current)) {
      this.#write();
      history.pushState(null, "", format(place));
    } else {
      this.#isUnwritten = true;
    }
    this.current = place;
    if (this.#pause === undefined) this.#write();
  }

  #write = () => {
    clearTimeout(this.#pause);
    this.#pause = undefined;
    if (!this.#isUnwritten) return;
    this.#isUnwritten = false;
    history.replaceState(null, "", format(this.current));
    this.#pause = window.setTimeout(this.#write, WRITE_MILLISECONDS);
  };
}
