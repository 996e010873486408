import { Task, TaskStatus } from "@lit/task";
import { html } from "lit";
import { customElement, property } from "lit/decorators.js";
import type { Given } from "../batch";
import { link, PageElement, Watcher } from "../element";
import { failureNotice } from "../notices";
import { ROLES } from "../roles";
import type { Subject } from "../subject";
import { visible } from "../text";

/** Says of some files what each was used for, or why it was not. */
@customElement("ew-uses")
export class Uses extends PageElement {
  @property({ attribute: false }) subject!: Subject;
  @property({ attribute: false }) files: Given[] = [];

  #unused = new Task(this, {
    args: () => [this.subject] as const,
    task: async ([subject]) =>
      subject.input.companions.length > 0 ? (await subject.call("unusedFiles", {})).rows : [],
  });

  constructor() {
    super();
    new Watcher(this, () => this.subject);
  }

  #useOf({ id, file, role, problem, original }: Given): string {
    const { subject } = this;
    if (id === subject.given.id) return "it has the same bytes as the open file";
    if (id === subject.original?.given.id) return "assumed to be the original, and compared";
    if (original === subject.given.id) return "rewritten from the open file; open it to see the comparison";
    if (!ROLES[role]?.isCompanion) return ROLES[role]?.use ?? `not used: ${problem}`;
    if (this.#unused.status !== TaskStatus.COMPLETE) return "being read";
    const unused = this.#unused.value?.find(({ name }) => name === file.name);
    return unused ? `not used: ${unused.reason}` : "used for its debug information";
  }

  protected override render() {
    if (this.#unused.status === TaskStatus.ERROR) return failureNotice(this.#unused.error, () => this.#unused.run());
    const item = (given: Given) => {
      const target =
        given.problem || given.role === "profile" ? undefined : { origin: this.subject.batch.originOf(given) };
      return html`<li>${link(given.file.name, target)} <span class="quiet">${visible(this.#useOf(given))}</span></li>`;
    };
    return html`<ul>${this.files.map(item)}</ul>`;
  }
}

/** The files that came with the subject's. */
export function othersOf({ batch, given }: Subject): Given[] {
  return batch.files.filter((other) => other !== given);
}
