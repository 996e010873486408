import { Task } from "@lit/task";
import { html, nothing } from "lit";
import { customElement, property, state } from "lit/decorators.js";
import { fileWell, searchBox } from "../controls";
import { link, PageElement } from "../element";
import { answerOf } from "../notices";
import type { Origin, Place } from "../place";
import type { Subject } from "../subject";
import type { Workspace } from "../workspace";

const OFFERED_MEMBERS = 20;

/** Asks for the file to compare with: a new one, one that is at hand, or another member of the same archive. */
@customElement("ew-originals")
export class Originals extends PageElement {
  @property({ attribute: false }) workspace!: Workspace;
  @property({ attribute: false }) subject!: Subject;

  @state() private memberName = "";

  #members = new Task(this, {
    args: () => [this.memberName.trim()] as const,
    task: ([name], { signal }) =>
      this.subject.opened.members > 1
        ? this.subject.call("members", { name, limit: OFFERED_MEMBERS }, signal)
        : undefined,
  });

  #against(original: Pick<Origin, "original" | "originalMember">): Required<Place> {
    return { origin: { ...this.subject.origin, ...original }, destination: { view: "compare" } };
  }

  #renderOffer(name: string, original: Pick<Origin, "original" | "originalMember">) {
    const { origin, destination } = this.#against(original);
    return html`<li>${link(name, { origin, to: destination })}</li>`;
  }

  protected override render() {
    const { workspace, subject } = this;
    const atHand = workspace.files.all
      .map(({ given }) => given)
      .filter(({ id, role }) => id !== subject.given.id && (role === "program" || role === "rewritten"));
    const members = answerOf(this.#members)?.rows.filter(({ name }) => name !== subject.input.member) ?? [];
    const attach = (files: File[]) => workspace.attach(files, ([first]) => this.#against({ original: first?.id }));
    const search = (text: string) => {
      this.memberName = text;
    };
    return html`
      <h2>Was this file rewritten correctly?</h2>
      <p>
        Give the file that BOLT, Elfwright or another tool made it from. Every function that moved is walked in both,
        instruction by instruction, and every pointer into moved code is accounted for.
      </p>
      ${fileWell("Drop the original here.", "Choose the original", attach)}
      ${atHand.length + members.length > 0 || this.memberName ? html`<h2>Or use one of these as the original</h2>` : nothing}
      ${subject.opened.members > OFFERED_MEMBERS ? searchBox("Member name", "Part of a member's name", this.memberName, search) : nothing}
      <ul>
        ${atHand.map(({ id, file }) => this.#renderOffer(file.name, { original: id }))}
        ${members.map(({ name }) => this.#renderOffer(name, { original: subject.given.id, originalMember: name }))}
      </ul>
    `;
  }
}
