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

      get src(): string {
        return this.getAttribute("src") ?? "";
      }

      set src(url: string) {
        this.setAttribute("src", url ?? "");
      }

      get name(): string {
        return this.getAttribute("name") ?? "";
      }

      set name(name: string) {
        this.setAttribute("name", name ?? "");
      }

      get open(): boolean {
        return this.hasAttribute("open");
      }

      set open(isOpen: boolean | "") {
        this.toggleAttribute("open", isOpen === "" || Boolean(isOpen));
      }

      connectedCallback() {
        // A framework may have set a property before the element was defined, and that hides the accessor.
        for (const key of (["src", "name", "open"] as const).filter((key) => Object.hasOwn(this, key))) {
          const value = this[key];
          Reflect.deleteProperty(this, key);
          Reflect.set(this, key, value);
        }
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
        const url = this.src;
        if (!url || !this.isConnected) return;
        // Unlike `new URL`, a link takes any text. A bad address is then reported as a failed download.
        const name = this.name || fileName(create("a", { href: url })) || "file";
        this.#launcher = new Launcher({ url, name }, assets, (panel) => this.#root.append(panel));
        this.#root.append(this.#launcher.element);
        if (this.open) this.#launcher.open();
      }
    },
  );
}
