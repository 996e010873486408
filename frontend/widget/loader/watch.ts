import { attachmentOf } from "./attachments";
import { Launcher } from "./launcher";
import type { Assets } from "./panel";

/** What a panel goes after, so that it gets the width of the comment: a row of Gitea's list, a table, a list, a paragraph. */
const BLOCK = ".dropzone-attachments > *, table, ul, ol, p";
const PAUSE_MILLISECONDS = 100;

/** Keeps a button beside each attachment that may hold an ELF file, as links come and go. */
export function watchAttachments(assets: Assets, chosen: string | undefined) {
  const seen = new Map<HTMLAnchorElement, { href: string; launcher?: Launcher }>();

  const decorate = (link: HTMLAnchorElement) => {
    const attachment = attachmentOf(link, chosen);
    if (!attachment) return undefined;
    const launcher = new Launcher(attachment, assets, (panel) =>
      (link.closest(BLOCK) ?? launcher.element).after(panel),
    );
    link.after(launcher.element);
    return launcher;
  };

  let pending = false;
  const scan = () => {
    pending = false;
    for (const [link, { href, launcher }] of seen) {
      if (link.isConnected && link.href === href) continue;
      launcher?.remove();
      seen.delete(link);
    }
    for (const link of document.querySelectorAll("a")) {
      if (link instanceof HTMLAnchorElement && !seen.has(link))
        seen.set(link, { href: link.href, launcher: decorate(link) });
    }
  };
  const scanSoon = () => {
    if (!pending) setTimeout(scan, PAUSE_MILLISECONDS);
    pending = true;
  };
  new MutationObserver(scanSoon).observe(document, { childList: true, subtree: true, attributeFilter: ["href"] });
  scanSoon();
}
