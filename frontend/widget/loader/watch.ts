import { attachmentOf, backtraceOf } from "./attachments";
import type { Attachment } from "./download";
import { Launcher } from "./launcher";
import type { Assets } from "./panel";

/** What a panel goes after, so that it gets the width of the comment: a row of Gitea's list, a table, a list, a paragraph. */
const BLOCK = ".dropzone-attachments > *, table, ul, ol, p";
const PAUSE_MILLISECONDS = 100;

/** What makes an element another one: a link's address, or a block's text. */
const contentOf = (element: HTMLElement) => (element instanceof HTMLAnchorElement ? element.href : element.textContent);

/** Keeps a button beside each attachment that may hold an ELF file, and after each backtrace, as they come and go. */
export function watchAttachments(assets: Assets, chosen: string | undefined) {
  const seen = new Map<HTMLElement, { content: string | null; attachment?: Attachment; launcher?: Launcher }>();

  const othersThan = ({ url }: Attachment) => {
    const byUrl = new Map([...seen.values()].map(({ attachment }) => [attachment?.url, attachment]));
    return [...byUrl.values()].flatMap((other) => (other?.url && other.url !== url ? other : []));
  };

  const decorate = (element: HTMLElement) => {
    const attachment = element instanceof HTMLAnchorElement ? attachmentOf(element, chosen) : backtraceOf(element);
    if (!attachment) return undefined;
    const launcher = new Launcher({ ...attachment, others: () => othersThan(attachment) }, assets, (panel) =>
      (element.closest(BLOCK) ?? launcher.element).after(panel),
    );
    element.after(launcher.element);
    return { attachment, launcher };
  };

  let pending = false;
  const scan = () => {
    pending = false;
    for (const [element, { content, launcher }] of seen) {
      if (element.isConnected && contentOf(element) === content) continue;
      launcher?.remove();
      seen.delete(element);
    }
    for (const element of document.querySelectorAll("a, pre")) {
      if (element instanceof HTMLElement && !seen.has(element))
        seen.set(element, { content: contentOf(element), ...decorate(element) });
    }
  };
  const scanSoon = () => {
    if (!pending) setTimeout(scan, PAUSE_MILLISECONDS);
    pending = true;
  };
  new MutationObserver(scanSoon).observe(document, { childList: true, subtree: true, attributeFilter: ["href"] });
  scanSoon();
}
