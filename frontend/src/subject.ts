import { type Check, Failure, type Info, type Progress, type Rewritable } from "../../jsbridge/src";
import { type Input, Session } from "./session";

export type Verdict =
  { state: "running"; progress?: Progress } | { state: "done"; check: Check } | { state: "failed"; failure: Failure };

/** The other file of a comparison. */
export interface Counterpart {
  file: File;
  role: "original" | "rewritten";
}

/**
 * What the page is showing. Views share its worker. Each long job has another, so that it never keeps
 * a view waiting and its memory is freed when it ends. Emits `change` when any of its fields do.
 */
export class Subject extends Session {
  verdict: Verdict = { state: "running" };
  rewritable: Rewritable | undefined;
  profiles: File[] = [];
  counterpart: Counterpart | undefined;

  #forks: Session[] = [];
  #checker: Session | undefined;
  #info: Promise<Info> | undefined;

  /** The name of the ELF file, without that of any archive or folder. */
  get fileName(): string {
    return (this.input.member ?? this.input.file.name).replace(/.*\//s, "");
  }

  /** Five views want it, and for an object with many sections it is tens of megabytes. */
  info(): Promise<Info> {
    this.#info ??= this.call("info", {});
    this.#info.catch(() => {
      this.#info = undefined;
    });
    return this.#info;
  }

  attach(files: Partial<Pick<Subject, "profiles" | "counterpart">>) {
    Object.assign(this, files);
    this.changed();
  }

  /** A profile replaces an earlier one of its name. */
  addProfiles(files: File[]) {
    const kept = this.profiles.filter((old) => !files.some(({ name }) => name === old.name));
    this.attach({ profiles: [...kept, ...files] });
  }

  /** Returns a session for a long job, yet to be opened. It is closed with the subject at the latest. */
  fork(onChange: () => void, input: Input = this.input): Session {
    const session = new Session(this.module, input);
    session.addEventListener("change", onChange);
    this.#forks.push(session);
    return session;
  }

  async check() {
    const checker = this.fork(() => this.#judge({ state: "running", progress: checker.progress }));
    this.#checker = checker;
    try {
      await checker.open();
      if (!checker.opened.needsMember) this.rewritable = await checker.call("rewritable", {});
      this.#judge({ state: "done", check: await checker.call("check", {}) });
    } catch (error) {
      this.#judge({ state: "failed", failure: Failure.from(error) });
    }
    checker.close();
  }

  cancelCheck() {
    this.#checker?.cancel();
  }

  override close() {
    super.close();
    for (const session of this.#forks) session.close();
  }

  #judge(verdict: Verdict) {
    this.verdict = verdict;
    this.changed();
  }
}
