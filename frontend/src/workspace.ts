import { Failure } from "../../jsbridge/src";
import type { Given } from "./batch";
import { Files, type Found } from "./files";
import { resolve } from "./links";
import type { Destination, Offer, Origin, Place, Places, Target, View } from "./place";
import { ROLES } from "./roles";
import { type Original, Subject } from "./subject";
import { byteSize } from "./text";
import type { Trail } from "./trail";

/** What came of the user's last step, where the views do not show that. It lasts until the next step. */
export type Remark = { failure: Failure } | { warning: string } | { offers: Offer[] } | { joined: Given[] };

/** Fetches the files of a sample or of some URLs. */
type Fetcher = (origin: Origin, signal: AbortSignal) => Promise<File[]>;

/** The files at hand and the place in them. It opens whatever the trail's current place names. Emits `change`. */
export class Workspace extends EventTarget {
  readonly files: Files;
  /** Set while a file is opened, and stays if that succeeds. */
  subject: Subject | undefined;
  isOpen = false;
  isLoading = false;
  /** Why the place's file could not be opened. */
  failure: Failure | undefined;
  remark: Remark | undefined;
  /** Where each view of the subject was left. */
  visited: Partial<Record<View, Destination>> = {};

  /** Aborted when the user goes on to another file. */
  #visit = new AbortController();
  /** Counts moves, so that a slow look-up cannot undo a later one. */
  #moves = 0;

  constructor(
    private readonly module: Promise<WebAssembly.Module>,
    readonly trail: Trail,
    private readonly fetcher?: Fetcher,
  ) {
    super();
    this.files = new Files(module);
  }

  get place(): Place {
    return this.trail.current;
  }

  /** Shows the trail's current place, after something else has changed that. */
  async follow() {
    const { origin } = this.place;
    const [found, ...namesakes] = this.files.find(origin);
    this.#moves++;
    this.remark = undefined;
    if (!found || namesakes.length > 0 || !this.#shows(found)) await this.#open();
    if (!this.isOpen) return;
    this.subject?.compareWith(this.#findOriginal(this.subject));
    const { destination } = this.place;
    if (destination) this.visited = { ...this.visited, [destination.view]: destination };
    this.#changed();
  }

  enter(place: Place, isStep = true) {
    this.trail.record(place, isStep);
    return this.follow();
  }

  /** Follows a link. */
  async go(target: Target, isStep = true): Promise<void> {
    const { subject } = this;
    if ("origin" in target) {
      const destination = target.to && "view" in target.to ? target.to : undefined;
      await this.enter({ origin: target.origin, destination }, isStep);
      return target.to && !destination && this.isOpen ? this.go(target.to, false) : undefined;
    }
    const move = ++this.#moves;
    try {
      const found = subject && (await resolve(target, subject, this.visited.code as Places["code"]));
      if (!found || move !== this.#moves) return;
      if (Array.isArray(found)) this.say({ offers: found });
      else await this.enter({ origin: this.place.origin, destination: found }, isStep);
    } catch (error) {
      if (move === this.#moves) this.say({ failure: Failure.from(error) });
    }
  }

  /** Takes note of a change within a view, which may be a hidden one. */
  move(destination: Destination, isShown: boolean, isStep: boolean) {
    this.visited = { ...this.visited, [destination.view]: destination };
    if (isShown) this.trail.record({ origin: this.place.origin, destination }, isStep);
    if (isShown && isStep) {
      this.#moves++;
      this.remark = undefined;
    }
    this.#changed();
  }

  say(remark: Remark | undefined) {
    this.remark = remark;
    this.#changed();
  }

  /** Takes in a drop. Files that serve another join the one on show; any others are shown in its place. */
  take(files: File[]) {
    return this.#receive(files, files.length === 1 && !this.isOpen, async (arrivals) => {
      const subject = this.isOpen ? this.subject : undefined;
      if (subject && arrivals.every(({ role }) => ROLES[role]?.joins)) return this.#join(subject, arrivals);
      const hasReport = arrivals.some(({ role }) => ROLES[role]?.isReport);
      if (subject?.isReport && !hasReport) return subject.batch.add(arrivals);
      const takesKernels = subject?.btf?.isBPF || subject?.btf?.isModule;
      if (subject && takesKernels && arrivals.every(({ role }) => role === "kernel")) {
        subject.batch.add(arrivals);
        return this.follow();
      }
      const batch = this.files.addBatch({}, arrivals);
      // A debug file that was dropped before its program, or a program before its crash.
      const earlier = subject?.batch.files.filter(({ role }) => !ROLES[role]?.isReport) ?? [];
      if (subject && (hasReport || ROLES[subject.given.role]?.joins)) batch.add(earlier);
      const { origin, destination } = this.place;
      const [waiting] = subject ? [] : this.files.find(origin);
      if (waiting?.given.role === "profile") batch.add(waiting.batch.files);
      const awaited = this.subject
        ? undefined
        : (arrivals.find(({ id }) => id === origin.id) ?? arrivals.find(({ name }) => name === origin.file));
      const given = awaited ?? batch.first;
      if (!given) return;
      if (!awaited) {
        // Another build keeps the tab, but not the place in it, whose addresses and indexes are of the old build.
        const view = given.name === subject?.given.name ? destination?.view : undefined;
        const kept = given.id === subject?.given.id ? destination : view && { view };
        return this.enter({ origin: batch.originOf(given), destination: kept });
      }
      await this.enter({ origin: { ...origin, ...batch.originOf(given) }, destination }, false);
      if (origin.id && origin.id !== given.id) {
        this.say({
          warning: `the link was made from another file named ${given.name}, so it may lead elsewhere in this one`,
        });
      }
    });
  }

  /** Takes in pasted text if it holds a backtrace. Any other leaves the page as it is. */
  takeText(text: string) {
    const file = new File([text], "pasted text");
    return this.#receive([file], true, async ([given]) => {
      if (given && ROLES[given.role]?.isReport) await this.take([file]);
      else this.say({ warning: "the pasted text contains no backtrace" });
    });
  }

  /** Adds files to those of the subject. `then` gives the place to go on to. */
  attach(files: File[], then: (arrivals: Given[]) => Place = () => this.place) {
    return this.#receive(files, false, (arrivals) => {
      this.subject?.batch.add(arrivals);
      return this.enter(then(arrivals));
    });
  }

  /** Adds files that the user offers as profiles, and says why any of them is none. */
  attachProfiles(files: File[]) {
    return this.#receive(files, false, async (arrivals) => {
      this.subject?.batch.add(arrivals);
      await this.follow();
      const others = arrivals.filter(({ role }) => role !== "profile");
      if (others.length > 0) this.say({ joined: others });
    });
  }

  detach(given: Given) {
    this.subject?.batch.remove(given);
    this.subject?.changed();
    return this.follow();
  }

  async #receive(files: File[], isAlone: boolean, place: (arrivals: Given[]) => Promise<void>) {
    if (files.length === 0) return;
    this.#setLoading(true);
    try {
      const arrivals = await this.files.identify(files, isAlone);
      this.#setLoading(false);
      await place(arrivals);
      this.subject?.changed();
    } catch (error) {
      this.#setLoading(false);
      this.say({ failure: Failure.from(error) });
    }
  }

  async #join(subject: Subject, arrivals: Given[]) {
    subject.batch.add(arrivals);
    const areProfiles = arrivals.every(({ role }) => role === "profile") && !subject.opened.needsMember;
    await this.enter(areProfiles ? { ...this.place, destination: { view: "rewrite" } } : this.place);
    if (!areProfiles) this.say({ joined: arrivals });
  }

  #shows({ batch, given }: Found): boolean {
    const { subject } = this;
    if (subject?.batch !== batch || subject.given !== given || subject.input.member !== this.place.origin.member)
      return false;
    const had = [...subject.input.companions, ...subject.kernels.map(({ file }) => file)];
    const has = [...batch.companionsOf(given), ...subject.usableKernels.map(({ file }) => file)];
    return had.length === has.length && had.every((file, i) => file === has[i]);
  }

  async #open() {
    this.#visit.abort();
    this.#visit = new AbortController();
    const { signal } = this.#visit;
    const { origin } = this.place;
    this.subject?.close();
    Object.assign(this, { subject: undefined, failure: undefined, isOpen: false, visited: {} });
    this.#setLoading(true);
    try {
      const found = await this.#find(origin, signal);
      const module = await this.module;
      signal.throwIfAborted();
      if (found?.given.role === "profile")
        throw new Failure("input", `${found.given.file.name} is a profile: now drop the program that it was made from`);
      this.subject = found && new Subject(module, found.batch, found.given, origin.member);
      this.subject?.addEventListener("change", () => this.#changed());
      this.#setLoading(false);
      await this.subject?.open();
      signal.throwIfAborted();
      this.isOpen = Boolean(found);
    } catch (error) {
      if (signal.aborted) return;
      this.subject?.close();
      Object.assign(this, { subject: undefined, failure: Failure.from(error) });
      this.#setLoading(false);
    }
  }

  async #find(origin: Origin, signal: AbortSignal): Promise<Found | undefined> {
    const { sample, urls } = origin;
    if ((sample || urls) && this.fetcher && !this.files.fetched(origin)) {
      const files = await this.fetcher(origin, signal);
      this.files.addBatch({ sample, urls }, await this.files.identify(files, files.length === 1));
      signal.throwIfAborted();
    }
    const found = this.files.find(origin);
    if (found.length < 2) return found[0];
    const offer = ({ batch, given }: Found) => ({
      name: given.file.name,
      detail: byteSize(given.file.size),
      target: { origin: { ...origin, ...batch.originOf(given) }, to: this.place.destination },
    });
    this.remark = { offers: found.map(offer) };
    return undefined;
  }

  #findOriginal({ given, batch, input, pairs, opened }: Subject): Original | undefined {
    const { original, originalMember } = this.place.origin;
    if (opened.needsMember || original === "none") return undefined;
    const sibling = originalMember ?? pairs.find(({ rewritten }) => rewritten === input.member)?.original;
    if (!original && sibling) return { batch, given, member: sibling };
    const found = this.files.withId(original ?? given.original);
    if (original && !found)
      this.remark = { warning: "the link names an original that is not open, so nothing is compared" };
    return found && { ...found, member: originalMember };
  }

  #setLoading(isLoading: boolean) {
    this.isLoading = isLoading;
    this.#changed();
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}
