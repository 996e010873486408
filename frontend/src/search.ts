import { html } from "lit";

/** Long enough not to ask about every half-typed name. */
const PAUSE_MILLISECONDS = 200;

const timers = new WeakMap<HTMLInputElement, number>();

/** A text box that reports its value after a pause in typing, or at once on Enter. */
export function searchBox(label: string, hint: string, value: string | undefined, report: (value: string) => void) {
  const after = (delay: number) => (event: Event) => {
    const input = event.target as HTMLInputElement;
    clearTimeout(timers.get(input));
    timers.set(
      input,
      window.setTimeout(() => report(input.value), delay),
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
