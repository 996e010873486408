// Which of a tracker's links are attachments, and which of those may hold an ELF file or a crash report.
import { type Attachment, fileName } from "./download";

/** A tracker that refuses unknown types is often given `libfoo.so.txt`. */
const DISGUISED = /\.(o|obj|a|so(\.\d+)*|ko|elf|out|bin|debug|dw[op]|zip|tar|t?gz|xz|zst)\.\w+$/i;
const OTHER_TYPE =
  /\.(a?png|jpe?g|gif|svg|webp|avif|bmp|ico|tiff?|mp[34]|m4v|mov|webm|mkv|avi|pdf|(doc|xls|ppt)x?|od[tspg]|rtf|txt|log|md|rst|[ct]sv|jsonc?|xml|ya?ml|toml|ini|conf|html?|css|patch|diff|[chs]|cc|[ch](pp|xx)|ii?|ll|asm|rs|go|py|rb|sh|[jt]s|java|exe|dll|7z|rar|bz2)$/i;

const CRASH_LOG = /crash|trace|stack|core|tombstone|oops|dmesg|panic|[almt]san|gdb/i;

/** Only its content tells what a file is, and that costs a download. So any name may, unless it says otherwise. */
function mayBeAnalysed(name: string): boolean {
  return DISGUISED.test(name) || (/\.(txt|log)$/i.test(name) && CRASH_LOG.test(name)) || !OTHER_TYPE.test(name);
}

/** Links that have the file's name at the end of their path: Redmine's, GitLab's, and the assets of Gitea's releases. */
const NAMED_BY_PATH = /\/(attachments\/download\/\d+|uploads\/[\da-f]{32}|releases\/download\/.+)\/[^/]+$/;
/** Gitea's and Forgejo's. */
const BY_UUID = /\/attachments\/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/;
/** Redmine's page about a file, where `attachment:name` leads. */
const REDMINE_PAGE = /\/attachments\/(\d+)$/;
const BUGZILLA = /\/attachment\.cgi\?id=\d+$/;

function recognise(link: HTMLAnchorElement): Attachment | undefined {
  const { href: url, pathname } = link;
  const text = link.text.trim();
  if (NAMED_BY_PATH.test(pathname)) return { url, name: fileName(link) };
  if (BY_UUID.test(pathname) || BUGZILLA.test(url)) return { url, name: text };
  if (REDMINE_PAGE.test(url) && link.matches(".attachment")) {
    return { url: url.replace(REDMINE_PAGE, "/attachments/download/$1"), name: text };
  }
  return undefined;
}

/** `chosen` is the administrator's selector of further links, which are taken at their word. */
export function attachmentOf(link: HTMLAnchorElement, chosen: string | undefined): Attachment | undefined {
  if (link.isContentEditable) return undefined; // our button would become part of the comment
  if (chosen && link.matches(chosen)) return { url: link.href, name: link.download || fileName(link) };
  // Anyone can write a link to anywhere in a comment.
  if (link.origin !== location.origin || link.querySelector("img")) return undefined;
  const attachment = recognise(link);
  return attachment?.name && mayBeAnalysed(attachment.name) ? attachment : undefined;
}

/** A frame as gdb, the sanitizers, Android, systemd, glibc, Rust or the kernel print it. The viewer reads it properly. */
const FRAME =
  /#\d+ +(0x|pc )[\da-f]{4}|\) ?\[0x[\da-f]{4}|\d: +0x[\da-f]+ - |\+0x[\da-f]+\/0x|segfault at \w+ ip |Backtrace: ?0x/;

/** A block of code in a comment, if it looks like a backtrace. */
export function backtraceOf(block: HTMLElement): Attachment | undefined {
  const text = block.textContent ?? "";
  return !block.isContentEditable && FRAME.test(text) ? { url: "", name: "backtrace", text } : undefined;
}
