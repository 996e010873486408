import { visible } from "../../src/text";
import type { FromViewer, Scheme, ToViewer } from "../protocol";
import { create, isolate } from "./dom";
import { type Attachment, downloadAttachment, downloadModule } from "./download";

/** The URLs of what is fetched only after a click. */
export interface Assets {
  viewer: string;
  module: string;
}

/** A frame that was refused also fires `load`. Only its silence afterwards tells. */
const SILENCE_MILLISECONDS = 10_000;

const MAX_OTHERS = 20;

/** A tracker's theme need not be the system's, but light text means a dark page. */
function schemeAround(element: Element): Scheme {
  const pixel = new OffscreenCanvas(1, 1).getContext("2d") as OffscreenCanvasRenderingContext2D;
  pixel.fillStyle = getComputedStyle(element).color; // in any colour space
  pixel.fillRect(0, 0, 1, 1);
  const [red = 0, green = 0, blue = 0] = pixel.getImageData(0, 0, 1, 1).data;
  return red + green + blue > 3 * 140 ? "dark" : "light";
}

/** A title bar over the viewer's frame. It expands as a modal dialog, since moving a frame would reload it. */
export class Panel {
  readonly element: HTMLElement;

  #life = new AbortController();
  #frame = create("iframe", { allow: "clipboard-write *", referrerPolicy: "no-referrer" });
  #status = create("p", { role: "status" }, "Downloading…");
  #expander = create("button", { hidden: true, onclick: () => this.#expand(!this.#expanded) }, "Expand");
  #dialog: HTMLDialogElement;
  #expanded = false;

  constructor(
    private attachment: Attachment,
    onClose: () => void,
  ) {
    const name = visible(attachment.name);
    const closer = create("button", { onclick: onClose }, "Close");
    const bar = create("div", {}, create("b", {}, "Elfwright"), create("code", {}, name), this.#expander, closer);
    this.#frame.title = `Analysis of ${name}`;
    // Never allow-same-origin: a viewer on the tracker's own origin could then reach its pages.
    this.#frame.sandbox.value = "allow-scripts allow-downloads";
    this.#dialog = create("dialog", { open: true, ariaLabel: this.#frame.title }, bar, this.#status);
    this.#dialog.onclose = () => this.#dialog.open || this.#expand(false); // Escape
    this.element = isolate("elfwright-panel", this.#dialog);
  }

  /** Call it once `element` is in the page. */
  async start(assets: Assets) {
    const { signal } = this.#life;
    const scheme = schemeAround(this.element);
    this.#dialog.style.colorScheme = scheme;
    try {
      const [file, module] = await Promise.all([
        downloadAttachment(this.attachment, signal),
        downloadModule(assets.module, signal),
        this.#loadFrame(assets.viewer),
      ]);
      this.#send({ type: "open", file, module, scheme });
      this.#status.remove();
      this.#frame.hidden = false;
    } catch (error) {
      this.#stop();
      Object.assign(this.#status, { role: "alert", textContent: (error as Error).message });
    }
  }

  close() {
    this.#stop();
    this.element.remove();
  }

  #stop() {
    this.#life.abort();
    this.#frame.remove();
  }

  #loadFrame(src: string) {
    return new Promise<void>((resolve, reject) => {
      const listen = ({ source, data }: MessageEvent<FromViewer>) => {
        if (!source || source !== this.#frame.contentWindow) return;
        if (data.type === "ready") resolve();
        else if (data.type === "opened") this.#onOpened(data.isReport);
        else if (data.type === "height") this.#frame.height = `${Math.ceil(data.pixels)}`;
        else if (data.type === "expand") this.#expand(data.expanded);
      };
      addEventListener("message", listen, { signal: this.#life.signal });
      const refusal = new Error(`The viewer did not start. Check that this page may show ${src} in a frame.`);
      const onload = () => setTimeout(reject, SILENCE_MILLISECONDS, refusal);
      this.#dialog.append(Object.assign(this.#frame, { src, onload, hidden: true, height: "72" }));
    });
  }

  /** Only the first report of an opened file counts, so a frame that navigates later cannot ask for attachments. */
  async #onOpened(isReport: boolean) {
    const isFirst = this.#expander.hidden;
    this.#expander.hidden = false;
    if (!isFirst || !isReport) return;
    const others = this.attachment.others?.() ?? [];
    const [files, problems]: [File[], string[]] = [[], []];
    if (others.length > MAX_OTHERS) problems.push(`only the last ${MAX_OTHERS} attachments were downloaded`);
    for (const other of others.slice(-MAX_OTHERS)) {
      await downloadAttachment(other, this.#life.signal).then(
        (file) => files.push(file),
        (error) => problems.push(`${other.name}: ${error.message}`),
      );
    }
    this.#send({ type: "others", files, problems });
  }

  /** An opaque origin cannot be named as the target. The file is sent once, so a frame that navigates gets nothing. */
  #send(message: ToViewer) {
    this.#frame.contentWindow?.postMessage(message, "*");
  }

  #expand(expanded: boolean) {
    if (expanded === this.#expanded) return;
    this.#expanded = expanded;
    // The page keeps its length, and with it the reader's place.
    this.element.style.height = expanded ? `${this.element.offsetHeight}px` : "";
    this.#expander.textContent = expanded ? "Collapse" : "Expand";
    this.#dialog.close();
    if (expanded) this.#dialog.showModal();
    else this.#dialog.open = true;
    (expanded ? this.#frame : this.#expander).focus();
    this.#send({ type: "layout", expanded });
  }
}
