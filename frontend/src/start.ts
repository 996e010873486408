// What the page shows while no file is open.
import { html } from "lit";
import { ruleText } from "./prose";
import { type Sample, samples } from "./samples";
import { visible } from "./text";

export function welcome(browse: () => void, open: (sample: Sample) => void) {
  const card = (sample: Sample) =>
    html`<li>
      <button @click=${() => open(sample)}><strong>${sample.title}</strong><span class="quiet">${sample.about}</span></button>
    </li>`;
  return html`
    <section class="target">
      <h2>Drop an ELF file here</h2>
      <p class="quiet">A program, library, object, archive or core dump. See what is wrong with it and why.</p>
      <button class="primary" @click=${browse}>Choose a file</button>
      <p class="quiet">
        Or paste it, or a backtrace. Debug files, profiles and the original of a rewrite may come with it.<br />
        It is read inside this browser. Nothing is uploaded.
      </p>
    </section>
    <section>
      <h2>Or try a sample</h2>
      <ul class="samples">${samples.map(card)}</ul>
    </section>
  `;
}

/** Stands above a sample's views. */
export function guide({ title, fault, advice }: Sample) {
  return html`<details class="guide" open>
    <summary>${title}</summary>
    <p>${ruleText(fault)}</p>
    <p>${ruleText(advice)}</p>
  </details>`;
}

export function consent(urls: URL[], agree: () => void, refuse: () => void) {
  return html`<section class="target">
    <h2>Fetch from ${[...new Set(urls.map(({ host }) => host))].join(" and ")}?</h2>
    <ul>${urls.map(({ href }) => html`<li class="mono">${href}</li>`)}</ul>
    <p class="quiet">The link that you followed asks for this. That server will see your request; nothing else is sent.</p>
    <p><button class="primary" @click=${agree}>Fetch and open</button><button @click=${refuse}>No</button></p>
  </section>`;
}

export function awaited(name: string) {
  return html`<p class="banner note" role="status">This link points into <code>${visible(name)}</code>. Open that file to go there.</p>`;
}
