// The inside of the frame. It can reach no network: the page around it hands over the file and the module.
import "../../src/page.css";
import type { ToViewer } from "../protocol";
import { Viewer } from "./viewer";

function listen() {
  const viewer = document.body.appendChild(new Viewer());
  addEventListener("message", ({ source, data }: MessageEvent<ToViewer>) => {
    if (source !== parent) return;
    if (data.type === "layout") viewer.expanded = data.expanded;
    if (data.type === "others") viewer.addOthers(data.files, data.problems);
    if (data.type === "open") {
      document.documentElement.style.colorScheme = data.scheme;
      viewer.start(data.file, data.module);
    }
  });
}

// Outside a sandbox, any site that framed this file could run a module of its choice on the tracker's origin.
if (window.origin === "null" && parent !== window) listen();
else document.body.textContent = "This is part of Elfwright's widget. It runs only in a sandboxed frame.";
