// Zooming and panning the map: by the wheel and dragging, or by two fingers. A double click shows the whole again.

const MAX_ZOOM = 12;

export const camera = { zoom: 1, x: 0, y: 0 }; // it outlasts a change of view or language

export function steer(svg, paint) {
  const pointers = new Map();
  /** What was at `from` goes to `to`, and grows by `factor`. */
  function move(from, to, factor) {
    const zoom = Math.min(MAX_ZOOM, Math.max(1, camera.zoom * factor));
    const box = svg.getBoundingClientRect();
    const moved = (axis) => (zoom > 1 ? to[axis] - box[axis] - ((from[axis] - box[axis] - camera[axis]) * zoom) / camera.zoom : 0);
    Object.assign(camera, { zoom, x: moved("x"), y: moved("y") });
    paint();
  }
  function grip() {
    const [a, b = a] = pointers.values();
    return { x: (a.x + b.x) / 2, y: (a.y + b.y) / 2, spread: Math.hypot(a.x - b.x, a.y - b.y) || 1 };
  }
  svg.onwheel = (event) => (event.preventDefault(), move(event, event, event.deltaY < 0 ? 1.25 : 0.8));
  svg.ondblclick = (event) => move(event, event, 0);
  svg.onpointerdown = (event) => void pointers.set(event.pointerId, event);
  svg.onpointerup = svg.onpointercancel = svg.onpointerleave = (event) => void pointers.delete(event.pointerId);
  svg.onpointermove = (event) => {
    if (!pointers.has(event.pointerId)) return;
    const before = grip();
    pointers.set(event.pointerId, event);
    const after = grip();
    move(before, after, after.spread / before.spread);
  };
}
