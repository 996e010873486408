import "./entries";
import "./lines";
import { html } from "lit";
import { customElement } from "lit/decorators.js";
import { modeSwitch, type Options, searchBox } from "../controls";
import type { Places } from "../destination";
import { ViewElement } from "../element";

const MODES: Options = [
  ["", "Entries"],
  ["lines", "Lines and addresses"],
];

@customElement("ew-dwarf")
export class Dwarf extends ViewElement<"dwarf"> {
  protected override render() {
    const { subject, demangle, place } = this;
    const box = (key: keyof Places["dwarf"], label: string, hint: string) =>
      searchBox(label, hint, place[key], (text) => this.amend({ [key]: text }));
    const modes = modeSwitch("Show", MODES, place.mode, (mode) => this.step({ mode }));
    if (place.mode !== "lines") {
      return html`
        <div class="toolbar">${modes} ${box("search", "Name", "Part of a name or a linkage name")} ${box("tag", "Tag", "Such as subprogram")}</div>
        <ew-entries class="view" .subject=${subject} .place=${place}></ew-entries>
      `;
    }
    return html`
      <div class="toolbar">
        ${modes} ${box("address", "Look up an address", "An address, SECTION+OFFSET or SYMBOL+OFFSET")}
        ${box("source", "Source file", "Part of a path")} ${box("line", "Line", "A line's number")}
      </div>
      <ew-lines class="view" .subject=${subject} .demangle=${demangle} .place=${place}></ew-lines>
    `;
  }
}
