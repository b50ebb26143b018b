// How an item looks: its picture, its text, and a table of its other cells.

import { h } from "./dom.js";

const IMAGE = /^(https?:\/\/|data:image\/)/i;

function cellText(value) {
  if (Array.isArray(value)) return `${value.slice(0, 6).map(cellText).join(", ")}${value.length > 6 ? ", …" : ""}`;
  if (typeof value === "number" && !Number.isInteger(value)) return String(Number(value.toPrecision(7)));
  return value == null ? "–" : String(value);
}

/** A square of 12 by 12 or more numbers, none negative, is drawn as a grey picture. */
function pixelPicture(values, label) {
  const side = Math.sqrt(values.length);
  if (side < 12 || !Number.isInteger(side) || values.some((value) => !(value >= 0))) return null;
  const canvas = h("canvas", { width: side, height: side, class: "picture", role: "img", "aria-label": label });
  const image = new ImageData(side, side);
  const top = Math.max(...values) || 1;
  values.forEach((value, at) => image.data.fill(255 - (255 * value) / top, 4 * at, 4 * at + 3).fill(255, 4 * at + 3, 4 * at + 4));
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function parts({ id, fields }, roles) {
  const label = `Item ${id}`;
  const having = (role) => Object.keys(fields).filter((name) => roles[name] === role);
  const images = having("image").filter((name) => IMAGE.test(fields[name] ?? ""));
  const used = new Set([...images, ...having("text"), ...(images.length ? having("vector") : [])]);
  const pictures = images.map((name) => h("img", {
    src: fields[name], alt: label, class: "picture",
    onload: ({ target }) => target.classList.toggle("tiny", target.naturalWidth < 64),
  }));
  for (const names of images.length ? [] : [having("number"), ...having("vector").map((name) => [name])]) {
    const picture = pixelPicture(names.flatMap((name) => fields[name]).map(Number), label);
    if (picture) {
      pictures.push(picture);
      names.forEach((name) => used.add(name));
    }
  }
  const texts = having("text").filter((name) => fields[name]).map((name) => h("p", { class: "text", dir: "auto" }, String(fields[name])));
  return { body: [...pictures, ...texts], rest: Object.keys(fields).filter((name) => !used.has(name)) };
}

/** One item. `most` limits the cells that are listed. */
export function itemView(item, roles, most = 200) {
  const { body, rest } = parts(item, roles);
  const cells = rest.slice(0, most).map((name) => h("div", {}, h("dt", {}, name), h("dd", {}, cellText(item.fields[name]))));
  return h("div", { class: "item" }, body, cells.length > 0 && h("dl", {}, cells),
    rest.length > most && h("span", { class: "muted" }, `and ${rest.length - most} more`));
}

/** Items side by side, with the cells that differ marked. */
export function comparison(items, roles) {
  const sides = items.map((item) => parts(item, roles));
  const names = [...new Set(sides.flatMap((side) => side.rest))].slice(0, 200);
  const rows = names.map((name) => {
    const cells = items.map((item) => cellText(item.fields[name]));
    const differs = cells.some((cell) => cell !== cells[0]);
    return h("tr", { class: differs ? "differs" : "agrees" },
      h("th", { scope: "row" }, name, differs && h("span", { class: "unseen" }, " (differs)")),
      cells.map((cell) => h("td", {}, cell)));
  });
  return [
    sides.some((side) => side.body.length) && h("div", { class: "pair" }, sides.map((side) => h("div", { class: "item" }, side.body))),
    rows.length > 0 && h("div", { class: "scroll cells" }, h("table", {},
      h("thead", {}, h("tr", {}, h("td"), items.map((item) => h("th", { scope: "col" }, `Item ${item.id}`)))),
      h("tbody", {}, rows))),
  ];
}

export const itemsOf = (question) => question.items.map((id, at) => ({ id, fields: question.fields[at] }));
