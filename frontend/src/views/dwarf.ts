import "./entries";
import "./lines";
import { html, nothing } from "lit";
import { customElement } from "lit/decorators.js";
import { filterChip, modeSwitch, type Options, searchBox } from "../controls";
import { ViewElement } from "../element";
import type { Places } from "../place";

const MODES: Options = [
  ["", "Entries"],
  ["lines", "Lines and addresses"],
];

@customElement("ew-dwarf")
export class Dwarf extends ViewElement<"dwarf"> {
  protected override render() {
    const { subject, demangle, place } = this;
    // A new search gives up the entry, so that its evident answer can open. The end of one keeps it, to show in the tree.
    const box = (key: keyof Places["dwarf"], label: string, hint: string) =>
      searchBox(label, hint, place[key], (text) =>
        this.amend({ [key]: text, row: undefined, die: text ? undefined : place.die }),
      );
    const modes = modeSwitch("Show", MODES, place.mode, (mode) => this.step({ mode, row: undefined }));
    if (place.mode !== "lines") {
      return html`
        <div class="toolbar">
          ${modes} ${box("search", "Name", "Part of a name or a linkage name")} ${box("tag", "Tag", "Such as subprogram")}
          ${box("address", "Address", "The scopes that contain this address")}
        </div>
        <ew-entries class="view" .subject=${subject} .place=${place}></ew-entries>
      `;
    }
    return html`
      <div class="toolbar">
        ${modes} ${box("address", "Look up an address", "An address, SECTION+OFFSET or SYMBOL+OFFSET")}
        ${box("source", "Source file", "Part of a path")} ${box("line", "Line", "A line's number")}
        ${place.unit ? filterChip(`Unit ${place.unit}`, "Show every unit", () => this.step({ unit: undefined, row: undefined })) : nothing}
      </div>
      <ew-lines class="view" .subject=${subject} .demangle=${demangle} .place=${place}></ew-lines>
    `;
  }
}
