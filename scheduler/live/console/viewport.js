// Which part of the site the map shows, and how dragging and the wheel change that.

const DRAG_PX = 5;
const MARGIN_PX = 36;
const MOST_PX_PER_M = 20;

export class Viewport {
  constructor(element, bounds, { onMove, onClick, onHover }) {
    Object.assign(this, { element, bounds, onMove, centre: [0, 0], scale: 1, isFitted: true });
    const offset = (event) => [event.offsetX, event.offsetY];
    let grip = null;
    element.onpointerdown = (event) => {
      if (event.button !== 0) return;
      grip = { from: offset(event), held: this.toSite(offset(event)), isDrag: false };
      element.setPointerCapture(event.pointerId);
    };
    element.onpointermove = (event) => {
      if (grip) grip.isDrag ||= Math.hypot(event.offsetX - grip.from[0], event.offsetY - grip.from[1]) > DRAG_PX;
      if (grip?.isDrag) this.pin(grip.held, offset(event));
      onHover(grip ? null : offset(event));
    };
    element.onpointerup = (event) => {
      if (grip && !grip.isDrag) onClick(this.toSite(offset(event)));
      grip = null;
    };
    element.onpointercancel = () => (grip = null);
    element.onpointerleave = () => onHover(null);
    element.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY * 0.0015), offset(event));
    });
    new ResizeObserver(() => {
      if (!element.clientWidth) return;
      this.size = [element.clientWidth, element.clientHeight];
      this.isFitted ? this.fit() : onMove();
    }).observe(element);
    this.size = [1, 1];
  }

  toScreen([x, y]) {
    return [this.size[0] / 2 + (x - this.centre[0]) * this.scale, this.size[1] / 2 - (y - this.centre[1]) * this.scale];
  }

  toSite([x, y]) {
    return [this.centre[0] + (x - this.size[0] / 2) / this.scale, this.centre[1] - (y - this.size[1] / 2) / this.scale];
  }

  shows(point, marginPx = 20) {
    return this.toScreen(point).every((at, axis) => at > -marginPx && at < this.size[axis] + marginPx);
  }

  // Run `draw` with the pen working in the site's metres.
  inMetres(pen, draw) {
    pen.save();
    pen.translate(...this.toScreen([0, 0]));
    pen.scale(this.scale, -this.scale);
    draw();
    pen.restore();
  }

  get fittingScale() {
    const [low, high] = this.bounds;
    const spans = low.map((end, axis) => Math.max(high[axis] - end, 150));
    return Math.max(Math.min(...spans.map((span, axis) => (this.size[axis] - 2 * MARGIN_PX) / span)), 1e-6);
  }

  fit() {
    this.centre = this.bounds[0].map((end, axis) => (end + this.bounds[1][axis]) / 2);
    this.scale = this.fittingScale;
    this.isFitted = true;
    this.onMove();
  }

  pin(point, screenPoint) {
    const under = this.toSite(screenPoint);
    this.centre = this.centre.map((at, axis) => at + point[axis] - under[axis]);
    this.isFitted = false;
    this.onMove();
  }

  zoom(factor, about = this.size.map((size) => size / 2)) {
    const held = this.toSite(about);
    this.scale = Math.max(this.fittingScale / 2, Math.min(MOST_PX_PER_M, this.scale * factor));
    this.pin(held, about);
  }

  goTo(point) {
    this.scale = Math.max(this.scale, 1.2);
    this.pin(point, this.size.map((size) => size / 2));
  }
}
