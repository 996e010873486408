// The core's sentences, in which backticks mark code.
import { html } from "lit";
import { visible } from "./text";

/** A message may quote a file, whose backticks must stay. So only one of our own commands counts as code there. */
const COMMAND = /`((?:elfwright|check|info|relocs)(?: [\w-]+)*)`/;
const ORDINARY_WORD =
  /^(an?|the|no|nothing|its?|this|there|part|cancelled|internal|every|moved|taken|hot|left|applied|reordered|bypassed)( |$)/;

function withCode(text: string, code: RegExp) {
  return text.split(code).map((part, i) => (i % 2 ? html`<code>${part}</code>` : part));
}

/** Ends a message with a full stop. It gets a capital too, unless it may begin with a name. */
export function sentence(message: string) {
  const capitalise = (word: string) => word.charAt(0).toUpperCase() + word.slice(1);
  return withCode(visible(message).replace(ORDINARY_WORD, capitalise).replace(/[^.]$/, "$&."), COMMAND);
}

/** For the texts of rules and samples, which hold nothing from a file. */
export function ruleText(text: string) {
  return withCode(text, /`([^`]+)`/);
}

/** Keeps a compiler's options whole, which a browser would break after the dash. */
export function withFlags(text: string) {
  return visible(text)
    .split(/(?<= )(-[\w=,-]+)/)
    .map((part, i) => (i % 2 ? html`<span class="unbroken">${part}</span>` : part));
}
