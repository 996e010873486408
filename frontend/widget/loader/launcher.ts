import { visible } from "../../src/text";
import { create, isolate } from "./dom";
import type { Attachment } from "./download";
import { type Assets, Panel } from "./panel";

/** The "Analyse" button of one attachment, which opens and closes its panel. `place` puts that panel in the page. */
export class Launcher {
  readonly element: HTMLElement;

  #button = create("button", { ariaExpanded: "false" }, "Analyse");
  #panel: Panel | undefined;

  constructor(
    private attachment: Attachment,
    private assets: Assets,
    private place: (panel: HTMLElement) => void,
  ) {
    this.#button.ariaLabel = `Analyse ${visible(attachment.name)}`;
    this.#button.title = "Look inside with Elfwright. Nothing is uploaded.";
    this.#button.onclick = (event) => {
      event.stopPropagation(); // the row around it may act on clicks too
      if (this.#panel) this.#close();
      else this.open();
    };
    this.element = isolate("elfwright-button", this.#button);
  }

  open() {
    this.#panel = new Panel(this.attachment, () => {
      this.#close();
      this.#button.focus();
    });
    this.#button.ariaExpanded = "true";
    this.place(this.#panel.element);
    this.#panel.start(this.assets);
  }

  remove() {
    this.#close();
    this.element.remove();
  }

  #close() {
    this.#panel?.close();
    this.#panel = undefined;
    this.#button.ariaExpanded = "false";
  }
}
