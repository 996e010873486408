import { html, nothing } from "lit";
import { guard } from "lit/directives/guard.js";
import type { Camera } from "./camera";
import { drawHeat, outline, type Scene } from "./scene";

// In pixels. A very long or wide graph is stretched, so that its map can still be aimed at.
const LONGEST_SIDE = 170;
const SHORTEST_SIDE = 56;

/** The whole graph, small, with the part in view framed. Pressing or dragging on it moves the camera. */
export function renderMinimap(scene: Scene, camera: Camera, moved: () => void) {
  const { drawing, view } = camera;
  if (camera.window.width === 0 || camera.scale <= camera.fittingScale * 1.05) return nothing;
  const longest = Math.min(LONGEST_SIDE, camera.window.width / 4, camera.window.height / 3);
  const side = (length: number) =>
    Math.max((longest * length) / Math.max(drawing.width, drawing.height), SHORTEST_SIDE);
  const [width, height] = [side(drawing.width), side(drawing.height)];
  const [across, down] = [width / drawing.width, height / drawing.height];
  const aim = (event: PointerEvent) => {
    if (event.buttons !== 1) return;
    (event.currentTarget as Element).setPointerCapture(event.pointerId);
    camera.x = event.offsetX / across - camera.view.width / 2;
    camera.y = event.offsetY / down - camera.view.height / 2;
    camera.pan(0, 0);
    moved();
  };
  const whole = () =>
    html`<svg viewBox="0 0 ${drawing.width} ${drawing.height}" preserveAspectRatio="none">
      <path class="outlines" d=${scene.blocks.map(outline).join("")} />${drawHeat(scene.blocks)}
    </svg>`;
  const frame = `translate:${view.x * across}px ${view.y * down}px;width:${view.width * across}px;height:${view.height * down}px`;
  return html`<div class="minimap" aria-hidden="true" .style=${`width:${width}px;height:${height}px`} @pointerdown=${aim}
    @pointermove=${aim}>
    ${guard([scene], whole)}<div class="frame" .style=${frame}></div>
  </div>`;
}
