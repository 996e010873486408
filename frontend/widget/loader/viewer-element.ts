import { create } from "./dom";
import { fileName } from "./download";
import { Launcher } from "./launcher";
import type { Assets } from "./panel";

const TAG = "elfwright-viewer";

/** Defines `<elfwright-viewer src name open>`, unless the page already has it. */
export function defineViewer(assets: Assets) {
  if (customElements.get(TAG)) return;
  customElements.define(
    TAG,
    class extends HTMLElement {
      static observedAttributes = ["src", "name", "open"];

      #root = this.attachShadow({ mode: "open" });
      #launcher: Launcher | undefined;
      #stale = false;

      connectedCallback() {
        this.#invalidate();
      }

      disconnectedCallback() {
        this.#invalidate();
      }

      attributeChangedCallback(_name: string, before: string | null, after: string | null) {
        if (before !== after) this.#invalidate();
      }

      /** Several changes in a row cost one download. */
      #invalidate() {
        if (!this.#stale) queueMicrotask(() => this.#render());
        this.#stale = true;
      }

      #render() {
        this.#stale = false;
        this.#launcher?.remove();
        const url = this.getAttribute("src");
        if (!url || !this.isConnected) return;
        // Unlike `new URL`, a link takes any text. A bad address is then reported as a failed download.
        const name = this.getAttribute("name") || fileName(create("a", { href: url })) || "file";
        this.#launcher = new Launcher({ url, name }, assets, (panel) => this.#root.append(panel));
        this.#root.append(this.#launcher.element);
        if (this.hasAttribute("open")) this.#launcher.open();
      }
    },
  );
}
