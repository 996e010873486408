// The npm package's "elfwright/element". A user's bundler knows this form of URL, and copies both files.
import { defineViewer } from "./viewer-element";

defineViewer({
  viewer: new URL(VIEWER_PATH, import.meta.url).href,
  module: new URL(MODULE_PATH, import.meta.url).href,
});
