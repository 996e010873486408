import type { BTFOutline, Check, Info, MemberPair, Rewritable } from "../../jsbridge/src";
import type { Batch, Given } from "./batch";
import { combine, Examination, inMember } from "./examination";
import type { Found } from "./files";
import type { Origin } from "./place";
import { ROLES } from "./roles";
import { type Input, Session } from "./session";

/** The file, or the member of an archive, that the subject is compared with. */
export interface Original extends Found {
  member?: string;
}

/**
 * What the page is showing. Views share its worker. Each long job has another, so that it never keeps
 * a view waiting and its memory is freed when it ends. Emits `change` when any of its fields do.
 */
export class Subject extends Session {
  rewritable: Rewritable | undefined;
  /** The members of an archive that seem to have been rewritten from others. */
  pairs: MemberPair[] = [];
  /** Set for one file, but not for an archive of several. */
  btf: BTFOutline | undefined;
  /** Those that the file was opened with, if it can use any. */
  kernels: Given[] = [];
  original: Original | undefined;
  /** The comparison with `original`. Its worker stays, for the views of each function. */
  comparison: Examination | undefined;

  #forks: Session[] = [];
  #checks: Examination[] = [];
  #info: Promise<Info> | undefined;
  #verdict: { parts: Check[]; whole: Check | undefined } = { parts: [], whole: undefined };

  constructor(
    module: WebAssembly.Module,
    readonly batch: Batch,
    readonly given: Given,
    member?: string,
  ) {
    super(module, { file: given.file, companions: batch.companionsOf(given), member });
  }

  get origin(): Origin {
    return { ...this.batch.originOf(this.given), member: this.input.member };
  }

  /** The name of the ELF file, without that of any archive or folder. */
  get fileName(): string {
    return (this.input.member ?? this.input.file.name).replace(/.*\//s, "");
  }

  get isReport(): boolean {
    return Boolean(ROLES[this.given.role]?.isReport) && !this.input.member;
  }

  /** False for a backtrace, and for a core that is packed, which only the analysis of the crash unpacks. */
  get hasELF(): boolean {
    return this.given.role !== "report" || Boolean(this.input.member);
  }

  get profiles(): Given[] {
    return this.batch.withRole("profile");
  }

  /** The kernels at hand that a BPF object can be tried on, or the latest as a module's base. */
  get usableKernels(): Given[] {
    const kernels = this.batch.withRole("kernel");
    return this.btf?.isBPF ? kernels : this.btf?.isModule ? kernels.slice(-1) : [];
  }

  /** The numbers by which a request in a session names the kernels for a BPF object. */
  async kernelsIn(session: Session = this): Promise<number[]> {
    const numbers = [];
    for (const { file } of this.btf?.isBPF ? this.kernels : []) numbers.push(await session.numberOf(file));
    return numbers;
  }

  /** The same for the base of a module. */
  async baseIn(session: Session = this): Promise<number | undefined> {
    return this.btf?.isModule && this.kernels[0] ? session.numberOf(this.kernels[0].file) : undefined;
  }

  /** All that the verdict rests on. */
  get examinations(): Examination[] {
    return this.comparison ? [...this.#checks, this.comparison] : this.#checks;
  }

  /** What has been found so far. It stays the same object until there is more. */
  get verdict(): Check | undefined {
    const parts = this.examinations.flatMap(({ check }) => check ?? []);
    const isSame =
      parts.length === this.#verdict.parts.length && parts.every((part, i) => part === this.#verdict.parts[i]);
    if (!isSame) this.#verdict = { parts, whole: combine(parts) };
    return this.#verdict.whole;
  }

  /** Opens the file, and starts its check. */
  override async open() {
    if (!this.hasELF) {
      this.opened = { file: 0, name: this.input.file.name, members: 0, needsMember: false };
      return;
    }
    await super.open();
    // If it fails, so will the views that read the same sections, and they say why.
    if (!this.opened.needsMember) this.btf = await this.call("btfOutline", {}).catch(() => undefined);
    this.kernels = this.usableKernels;
    if (this.opened.members > 1) this.pairs = (await this.call("memberPairs", {})).rows;
    this.#checks = [this.#checkAlone(), ...(this.opened.needsMember ? this.pairs.map(this.#compareMembers) : [])];
  }

  /** Five views want it, and for an object with many sections it is tens of megabytes. */
  info(): Promise<Info> {
    this.#info ??= this.call("info", {});
    this.#info.catch(() => {
      this.#info = undefined;
    });
    return this.#info;
  }

  /** Returns a session for a long job, yet to be opened. It is closed with the subject at the latest. */
  fork(input: Input = this.input, budget?: number): Session {
    const session = new Session(this.module, input, budget);
    session.addEventListener("change", () => this.changed());
    this.#forks.push(session);
    return session;
  }

  compareWith(original: Original | undefined) {
    if (original?.given.id === this.original?.given.id && original?.member === this.original?.member) return;
    this.comparison?.session.close();
    this.original = original;
    this.comparison = original && this.#compare(this.input, original.given.file, original.member);
    this.changed();
  }

  override close() {
    super.close();
    for (const session of this.#forks) session.close();
  }

  #checkAlone(): Examination {
    const examine = async (session: Session, examination: Examination) => {
      // The check is asked for first, so that its other workers start at once.
      const checking = this.kernels.length > 0 ? this.#checkOnKernels(session) : examination.share({});
      const [check] = await Promise.all([checking, this.#askIfRewritable(session)]).finally(() => session.close());
      return check;
    };
    return new Examination("Checking", (budget) => this.fork(this.input, budget), examine);
  }

  async #checkOnKernels(session: Session) {
    const base = this.btf?.hasBTF ? await this.baseIn(session) : undefined;
    return session.call("check", { base, kernel: await this.kernelsIn(session) });
  }

  async #askIfRewritable(session: Session) {
    if (!session.opened.needsMember) this.rewritable = await session.call("rewritable", {});
  }

  #compare(rewritten: Input, original: File, againstMember?: string, finish = (check: Check, _: Session) => check) {
    const examine = async (session: Session) => {
      const against = await session.numberOf(original);
      return finish(await session.call("check", { against, againstMember, only: ["rewrite"] }), session);
    };
    return new Examination("Comparing", () => this.fork(rewritten), examine);
  }

  #compareMembers = ({ rewritten, original }: MemberPair) =>
    this.#compare({ ...this.input, member: rewritten }, this.input.file, original, (check, session) => {
      session.close();
      return inMember(check, rewritten);
    });
}
