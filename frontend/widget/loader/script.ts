// widget.js: the one script that an administrator adds.
import { defineViewer } from "./viewer-element";
import { watchAttachments } from "./watch";

const LOADED = Symbol.for("elfwright.widget");

const script = document.currentScript;
// A comment's <img name="currentScript"> would hide the real one, and choose where the viewer comes from.
if (!(script instanceof HTMLScriptElement)) throw new Error("Elfwright: load widget.js with a plain script tag");

const assets = {
  viewer: new URL(VIEWER_PATH, script.src).href,
  module: new URL(MODULE_PATH, script.src).href,
};
defineViewer(assets);
// A tracker that swaps pages in place may run its footer again.
if (!(LOADED in window)) watchAttachments(assets, script.dataset.links);
Object.assign(window, { [LOADED]: true });
