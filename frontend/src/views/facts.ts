// The entries of a description list. One without a value is left out.
import { html, nothing } from "lit";
import { link } from "../element";
import { placeAt, type Target } from "../place";
import { visible } from "../text";

export function fact(title: string, value: string | null | undefined, target?: Target) {
  return value ? html`<dt>${title}</dt><dd>${link(value, target)}</dd>` : nothing;
}

export function placeFact(title: string, at: string | null | undefined) {
  return fact(title, at, placeAt(at));
}

export function proseFact(title: string, text: string | undefined) {
  return text ? html`<dt>${title}</dt><dd>${visible(text)}</dd>` : nothing;
}
