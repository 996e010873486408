import { LitElement } from "lit";

/** An element without a shadow root: one style sheet serves the page, and ARIA references cross elements. */
export class PageElement extends LitElement {
  protected override createRenderRoot() {
    return this;
  }

  protected emit<Detail>(type: string, detail?: Detail) {
    this.dispatchEvent(new CustomEvent(type, { detail, bubbles: true }));
  }
}
