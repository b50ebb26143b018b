// The working set as dots that move to their groups.

import { count, h } from "./dom.js";

export const groupColor = (index) => (index < 0 ? "#8a91a0" : `hsl(${(index * 137.5 + 220) % 360} 62% 52%)`);

export function groupMap() {
  const canvas = h("canvas", { class: "map", width: 900, height: 900, role: "img", "aria-label": "A map of the items" });
  const pen = canvas.getContext("2d");
  const calm = matchMedia("(prefers-reduced-motion: reduce)").matches;
  const place = (value) => 450 + value * 410;
  let dots = new Map();
  let groups = [];
  let frames = 0;

  function paint() {
    pen.clearRect(0, 0, 900, 900);
    pen.globalAlpha = 0.7;
    for (const dot of dots.values()) {
      const step = calm || frames === 1 ? 1 : 0.15;
      dot.x += (dot.toX - dot.x) * step;
      dot.y += (dot.toY - dot.y) * step;
      pen.fillStyle = groupColor(dot.group);
      pen.beginPath();
      pen.arc(place(dot.x), place(dot.y), dots.size > 300 ? 4.5 : 8, 0, 7);
      pen.fill();
    }
    const style = getComputedStyle(canvas);
    Object.assign(pen, { globalAlpha: 1, font: "600 24px system-ui", textAlign: "center", lineWidth: 7, lineJoin: "round" });
    Object.assign(pen, { fillStyle: style.color, strokeStyle: style.backgroundColor });
    for (const { group, center } of groups.length <= 30 ? groups : []) {
      for (const write of [pen.strokeText, pen.fillText]) write.call(pen, group.slice(0, 20), place(center[0]), place(center[1]) - 36);
    }
    if (--frames > 0) requestAnimationFrame(paint);
  }

  function update(overview) {
    groups = overview.groups;
    dots = new Map(overview.dots.map(([key, toX, toY, group]) => [key, { x: toX, y: toY, ...dots.get(key), toX, toY, group }]));
    canvas.setAttribute("aria-label", `A map of ${count(dots.size)} items in ${groups.length} groups`);
    if (!frames) requestAnimationFrame(paint);
    frames = 30;
  }

  return { element: canvas, update };
}
