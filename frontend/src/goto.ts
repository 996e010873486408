import { Task } from "@lit/task";
import { html, nothing } from "lit";
import { customElement, property, query, state } from "lit/decorators.js";
import { live } from "lit/directives/live.js";
import { PageElement } from "./element";
import { offerOf } from "./links";
import { answerOf } from "./notices";
import type { Offer, Target } from "./place";
import type { Subject } from "./subject";
import { visible } from "./text";

const OFFERED_NAMES = 10;
const PAUSE_MILLISECONDS = 150;

/** One box that leads to any name or address. Emits `go`. */
@customElement("ew-goto")
export class GoTo extends PageElement {
  @property({ attribute: false }) subject!: Subject;
  @property({ attribute: false }) demangle = false;

  @state() private text = "";
  @state() private active = -1;

  @query("input") private input!: HTMLInputElement;

  #names = new Task(this, {
    args: () => [this.text.trim(), this.demangle] as const,
    task: async ([text, demangle], { signal }) => {
      if (!text) return [];
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MILLISECONDS));
      return (await this.subject.call("complete", { text, demangle, limit: OFFERED_NAMES }, signal)).rows;
    },
  });

  override focus() {
    this.input.focus();
  }

  /** Types and DIEs are searched only on request, since that reads all the DWARF. */
  get #offers(): Offer[] {
    const name = this.text.trim();
    if (!name) return [];
    const searches: Offer[] = /0x/i.test(name)
      ? [{ name, detail: "look up its source line", target: { view: "dwarf", mode: "lines", address: name } }]
      : [
          { name, detail: "search symbols", target: { view: "symbols", name } },
          { name, detail: "search types", target: { view: "types", contains: name } },
          { name, detail: "search DWARF", target: { view: "dwarf", search: name } },
        ];
    return [
      ...(answerOf(this.#names) ?? []).map(offerOf),
      ...searches,
      { name, detail: "relocations that point here", target: { view: "relocations", target: name } },
    ];
  }

  #type(text: string) {
    this.text = text;
    this.active = -1;
  }

  #go(target: Target) {
    this.#type("");
    this.emit("go", target);
  }

  #onKey(event: KeyboardEvent) {
    const offers = this.#offers;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (offers.length === 0) return;
    if (step) this.active = Math.max(-1, Math.min(this.active + step, offers.length - 1));
    else if (event.key === "Enter") this.#go(offers[this.active]?.target ?? { locate: { at: this.text } });
    else if (event.key === "Escape") this.#type("");
    else return;
    event.preventDefault();
  }

  protected override render() {
    const offers = this.#offers;
    const offer = ({ name, detail, target }: Offer, index: number) =>
      html`<li role="option" id="offer-${index}" aria-selected=${index === this.active} @click=${() => this.#go(target)}>
        <span class="name">${visible(name)}</span> <span class="quiet">${visible(detail)}</span>
      </li>`;
    return html`
      <input
        role="combobox"
        aria-label="Go to a name or an address"
        placeholder="Go to a name or an address  ( / )"
        spellcheck="false"
        autocomplete="off"
        aria-controls="offers"
        aria-expanded=${offers.length > 0}
        aria-activedescendant=${offers[this.active] ? `offer-${this.active}` : nothing}
        .value=${live(this.text)}
        @input=${() => this.#type(this.input.value)}
        @keydown=${this.#onKey}
      />
      <ul role="listbox" id="offers" aria-label="Places" ?hidden=${offers.length === 0}
        @mousedown=${(event: Event) => event.preventDefault()}>
        ${offers.map(offer)}
      </ul>
    `;
  }
}
