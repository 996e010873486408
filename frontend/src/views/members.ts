import { html, nothing } from "lit";
import { customElement } from "lit/decorators.js";
import type { Member, MembersRequest } from "../../../jsbridge/src";
import { searchBox } from "../controls";
import { ViewElement } from "../element";
import type { Choice } from "../grid";
import { Listing } from "../listing";
import { rowNumber } from "../place";
import { byteSize } from "../text";
import { verdictNotice } from "../verdict";
import { othersOf } from "./uses";

/** The picker for an archive of several ELF files. */
@customElement("ew-members")
export class Members extends ViewElement<"members"> {
  #list = new Listing<MembersRequest, Member>(this, {
    noun: "member",
    columns: [
      { title: "Name", text: (member) => member.name, look: "name" },
      { title: "Kind", text: (member) => member.kind, look: "quiet" },
      { title: "Machine", text: (member) => member.machine, width: 16, look: "quiet" },
      { title: "Size", text: (member) => byteSize(member.size), width: 10, look: "number" },
    ],
    query: () => ({ name: this.place.name?.trim() }),
    fetch: (params, signal) => this.subject.call("members", params, signal),
  });

  protected override render() {
    const { subject } = this;
    const others = othersOf(subject);
    const open = ({ detail }: CustomEvent<Choice<Member>>) =>
      this.emit("go", { origin: { ...subject.origin, member: detail.row.name } });
    return html`
      <div class="toolbar">
        ${searchBox("Member name", "Part of a member's name", this.place.name, (name) => this.amend({ name, row: undefined }))}
        <span class="hint">It holds several ELF files. Choose one to open.</span>
        ${this.#list.renderCount()}
      </div>
      ${others.length > 0 ? html`<ew-uses class="banner" .subject=${subject} .files=${others}></ew-uses>` : nothing}
      ${verdictNotice(subject)}
      <div class="column" @choose=${this.keepRow} @activate=${open}>${this.#list.render(rowNumber(this.place.row) ?? -1)}</div>
    `;
  }
}
