import { html } from "lit";
import { customElement } from "lit/decorators.js";
import type { Member, MembersRequest } from "../../../jsbridge/src";
import { searchBox } from "../controls";
import { ViewElement } from "../element";
import type { Choice } from "../grid";
import { Listing } from "../listing";
import { byteSize } from "../text";

/** The picker for an archive of several ELF files. Emits `member` with a name. */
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
    return html`
      <div class="toolbar">
        ${searchBox("Member name", "Part of a member's name", this.place.name, (name) => this.amend({ name }))}
        <span>This archive holds several ELF files. Choose one to open.</span>
        ${this.#list.renderCount()}
      </div>
      <div class="column" @activate=${({ detail }: CustomEvent<Choice<Member>>) => this.emit("member", detail.row.name)}>
        ${this.#list.render()}
      </div>
    `;
  }
}
