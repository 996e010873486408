export interface Box {
  x: number;
  y: number;
  width: number;
  height: number;
}

const MAX_SCALE = 3;
const MARGIN = 24;

export function overlap(a: Box, b: Box): boolean {
  return a.x <= b.x + b.width && b.x <= a.x + a.width && a.y <= b.y + b.height && b.y <= a.y + a.height;
}

/** Which part of a drawing a window shows. `x` and `y` are the drawing's point at the window's top left. */
export class Camera {
  x = 0;
  y = 0;
  scale = 1;
  window = { width: 0, height: 0 };
  drawing = { width: 1, height: 1 };

  get view(): Box {
    return { x: this.x, y: this.y, width: this.window.width / this.scale, height: this.window.height / this.scale };
  }

  /** The scale at which the whole drawing shows, at no more than its natural size. */
  get fittingScale(): number {
    const fill = Math.min(this.window.width / this.drawing.width, this.window.height / this.drawing.height);
    return Math.min(0.97 * fill, 1);
  }

  /** What was in the middle stays there, and what was at the top. */
  resize(window: { width: number; height: number }) {
    this.x += (this.window.width - window.width) / 2 / this.scale;
    this.window = window;
  }

  /** Moves by window pixels, but never so far that the drawing leaves the view. */
  pan(dx: number, dy: number) {
    const { width, height } = this.view;
    const slack = MARGIN / this.scale;
    this.x = Math.max(2 * slack - width, Math.min(this.x + dx / this.scale, this.drawing.width - 2 * slack));
    this.y = Math.max(2 * slack - height, Math.min(this.y + dy / this.scale, this.drawing.height - 2 * slack));
  }

  /** Zooms about a point of the window. */
  zoom(factor: number, x = this.window.width / 2, y = this.window.height / 2) {
    const scale = Math.max(Math.min(this.fittingScale, 0.25), Math.min(this.scale * factor, MAX_SCALE));
    this.x += x / this.scale - x / scale;
    this.y += y / this.scale - y / scale;
    this.scale = scale;
    this.pan(0, 0);
  }

  fit() {
    this.scale = this.fittingScale;
    this.x = (this.drawing.width - this.view.width) / 2;
    this.y = (this.drawing.height - this.view.height) / 2;
  }

  /** Centres a box, or shows its top if it is too tall, without showing empty space above or beside the drawing. */
  centre(box: Box) {
    const { width, height } = this.view;
    const spare = this.drawing.width - width;
    this.x = spare <= 0 ? spare / 2 : Math.max(0, Math.min(box.x + (box.width - width) / 2, spare));
    this.y = Math.max(0, box.y - Math.max((height - box.height) / 2, MARGIN));
  }
}
