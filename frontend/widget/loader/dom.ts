// No markup is parsed and no style element is made, so a page's content security policy has nothing to refuse.
import css from "./widget.css?inline";

let sheet: CSSStyleSheet | undefined;

export function create<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Wraps an element in a shadow root, which keeps the page's styles and ours apart. */
export function isolate(tag: "elfwright-button" | "elfwright-panel", content: Element): HTMLElement {
  if (!sheet) {
    sheet = new CSSStyleSheet();
    sheet.replaceSync(css);
  }
  const host = document.createElement(tag);
  const root = host.attachShadow({ mode: "open" });
  root.adoptedStyleSheets = [sheet];
  root.append(content);
  return host;
}
