import { html, nothing } from "lit";
import { live } from "lit/directives/live.js";
import { LISTED } from "./notices";
import { grouped, visible } from "./text";

/** Long enough not to ask about every half-typed name. */
const PAUSE_MILLISECONDS = 200;

const timers = new WeakMap<HTMLInputElement, number>();

/** A text box that reports a new value after a pause in typing, or at once on Enter. */
export function searchBox(label: string, hint: string, value: string | undefined, report: (value: string) => void) {
  const after = (delay: number) => (event: Event) => {
    const input = event.target as HTMLInputElement;
    clearTimeout(timers.get(input));
    timers.set(
      input,
      window.setTimeout(() => input.value !== (value ?? "") && report(input.value), delay),
    );
  };
  return html`<input
    type="search"
    spellcheck="false"
    autocomplete="off"
    aria-label=${label}
    placeholder=${label}
    title=${hint}
    .value=${value ?? ""}
    @input=${after(PAUSE_MILLISECONDS)}
    @change=${after(0)}
  />`;
}

/** Values, each with its title. The first is the default. */
export type Options = [value: string, title: string][];

/**
 * An object can have a million sections, and the list of sections leads to those that are left out. The chosen
 * value is always shown, even one that a link has set and the menu lacks.
 */
export function menu(label: string, all: Options, value: string | undefined, report: (value: string) => void) {
  const options = all.filter(([key], index) => index < LISTED || key === value);
  const unlisted = all.length - options.length;
  if (value && !options.some(([key]) => key === value)) options.push([value, value]);
  return html`<select aria-label=${label} @change=${(event: Event) => report((event.target as HTMLSelectElement).value)}>
    ${options.map(([key, title]) => html`<option value=${key} .selected=${live(key === (value ?? ""))}>${visible(title)}</option>`)}
    ${unlisted > 0 ? html`<option disabled>and ${grouped(unlisted)} more: see Sections</option>` : nothing}
  </select>`;
}

/** A filter that has no control of its own, since only a link sets it. */
export function filterChip(text: string, clearLabel: string, clear: () => void) {
  return html`<button class="chip" aria-label="${clearLabel}: now ${visible(text)}" title=${clearLabel}
    @click=${clear}>${visible(text)} ×</button>`;
}

export function modeSwitch(label: string, modes: Options, mode: string | undefined, report: (mode: string) => void) {
  return html`<div class="modes" role="group" aria-label=${label}>
    ${modes.map(([key, title]) => html`<button aria-pressed=${key === (mode ?? "")} @click=${() => report(key)}>${title}</button>`)}
  </div>`;
}

export function checkbox(label: string, checked: boolean, report: (checked: boolean) => void) {
  const change = (event: Event) => report((event.target as HTMLInputElement).checked);
  return html`<label class="checkbox"><input type="checkbox" .checked=${checked} @change=${change} />${label}</label>`;
}

/** Returns the files that a picker holds, and empties it, so that the same file can be chosen again. */
export function picked({ target }: Event): File[] {
  const picker = target as HTMLInputElement;
  const files = [...(picker.files ?? [])];
  picker.value = "";
  return files;
}

/** A place to drop files, with a button that chooses them. */
export function fileWell(prompt: string, button: string, report: (files: File[]) => void) {
  const take = (files: File[]) => files.length > 0 && report(files);
  const drop = (event: DragEvent) => {
    event.preventDefault();
    event.stopPropagation();
    take([...(event.dataTransfer?.files ?? [])]);
  };
  const browse = ({ target }: Event) => ((target as Element).nextElementSibling as HTMLElement).click();
  return html`<div class="well" @dragover=${(event: Event) => event.preventDefault()} @drop=${drop}>
    <span class="quiet">${prompt}</span>
    <button @click=${browse}>${button}</button>
    <input type="file" multiple hidden @change=${(event: Event) => take(picked(event))} />
  </div>`;
}

/** Long enough for the user to answer the browser's dialog. */
const DOWNLOAD_MILLISECONDS = 60_000;

export function save(contents: Blob, name: string) {
  // Without a type, a browser guesses one, and adds its extension to the name.
  const href = URL.createObjectURL(contents.slice(0, contents.size, "application/octet-stream"));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MILLISECONDS);
}
