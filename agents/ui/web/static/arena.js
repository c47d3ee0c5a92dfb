// The arena in 3D: an orthographic view in SVG, drawn from the back to the front.

import { classes, redraw, svg } from "./dom.js";
import { PEGS, pegName } from "./rules.js";
import { chanceText, lengthText } from "./words.js";

const SPACING = 1.5;
const RADIUS = 0.37;
const LEVEL_HEIGHT = 0.62;
const THICKNESS = 0.46;
const ROD_HEIGHT = 4 * LEVEL_HEIGHT + 0.15;
const DRAG_PIXELS = 6; // less than this is a click

export class Arena {
  yaw = -0.25;
  pitch = 0.66;

  constructor(element, onPeg) {
    this.element = element;
    let drag = null;
    let pressed; // the peg of the last press, unless that became a drag
    element.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      pressed = event.target.closest(".peg")?.dataset.peg;
      drag = { x: event.clientX, y: event.clientY, hasMoved: false };
      element.setPointerCapture(event.pointerId);
    });
    element.addEventListener("pointermove", (event) => {
      if (!drag) return;
      const [across, down] = [event.clientX - drag.x, event.clientY - drag.y];
      if (!drag.hasMoved && Math.hypot(across, down) < DRAG_PIXELS) return;
      drag = { x: event.clientX, y: event.clientY, hasMoved: true };
      pressed = undefined;
      this.turn(across / 120, down / 200);
    });
    for (const type of ["pointerup", "pointercancel"]) element.addEventListener(type, () => (drag = null));
    element.addEventListener("click", () => pressed && onPeg(Number(pressed)));
  }

  turn(yaw, pitch = 0) {
    this.yaw += yaw;
    this.pitch = Math.min(0.8, Math.max(0.15, this.pitch + pitch));
    if (this.view) this.draw(this.view);
  }

  project(column, row, height) {
    const [x, y] = [(column - 1.5) * SPACING, (row - 1.5) * SPACING];
    const depth = x * Math.sin(this.yaw) + y * Math.cos(this.yaw);
    return {
      x: x * Math.cos(this.yaw) - y * Math.sin(this.yaw),
      y: -depth * Math.sin(this.pitch) - height * Math.cos(this.pitch),
      depth,
    };
  }

  at = (peg, height) => this.project(peg % 4, peg >> 2, height);

  draw(view) {
    const { board, analysis } = view;
    const isNewMove = board.last !== this.view?.board.last;
    this.view = view;
    const pegs = [...PEGS].sort((a, b) => this.at(b, 0).depth - this.at(a, 0).depth);
    const middle = (cell) => this.at(cell % 16, (cell >> 4) * LEVEL_HEIGHT + THICKNESS / 2);
    const ends = board.winning.length ? [board.winning[0], board.winning[3]].map(middle) : null;
    redraw(this.element, [
      ...this.base(),
      ...pegs.map((peg) => this.peg(peg, isNewMove)),
      ...(ends ? [segment("winning-row", ...ends)] : []),
      ...(analysis?.pegs ?? []).map((opinion, rank) => this.tag(opinion, rank === 0)).reverse(),
    ]);
  }

  base() {
    const [near, far] = [-0.58, 3.58];
    const corners = [[near, near], [far, near], [far, far], [near, far]];
    const slab = (height) => {
      const points = corners.map((corner) => this.project(...corner, height));
      return svg("polygon", {
        class: height ? "base under" : "base",
        points: points.map(({ x, y }) => `${x},${y}`).join(" "),
      });
    };
    const label = (text, column, row) => {
      const { x, y } = this.project(column, row, 0);
      return svg("text", { class: "coordinate", x, y }, text);
    };
    const labels = [0, 1, 2, 3].flatMap((i) => [label("abcd"[i], i, -0.45), label(i + 1, -0.45, i)]);
    return [...[-0.24, -0.16, -0.08, 0].map(slab), ...labels];
  }

  peg(peg, isNewMove) {
    const { board, colourOf, canMove } = this.view;
    const height = board.heights[peg];
    const isOpen = canMove && height < 4;
    const [foot, tip] = [this.at(peg, 0), this.at(peg, ROD_HEIGHT)];
    const parts = [segment("reach", foot, tip), this.oval("socket", foot, RADIUS)];
    for (let level = 0; level < height; level++) {
      const cell = 16 * level + peg;
      const winning = board.winning.includes(cell);
      const last = cell === board.last;
      const flags = { winning, last, beaten: board.winning.length > 0 && !winning, falling: last && isNewMove };
      parts.push(this.disc(peg, level, colourOf(board.owners[cell]), flags));
    }
    const rodStart = height ? (height - 1) * LEVEL_HEIGHT + THICKNESS : 0;
    parts.push(segment("rod", this.at(peg, rodStart), tip));
    if (isOpen) parts.push(this.disc(peg, height, colourOf(board.toMove), { ghost: true }));
    const attributes = { class: classes({ peg: true, open: isOpen }), "data-peg": peg };
    return svg("g", attributes, svg("title", {}, pegName(peg)), parts);
  }

  oval(name, { x, y }, radius) {
    return svg("ellipse", { class: name, cx: x, cy: y, rx: radius, ry: radius * Math.sin(this.pitch) });
  }

  disc(peg, level, colour, flags) {
    const bottom = this.at(peg, level * LEVEL_HEIGHT);
    const top = this.at(peg, level * LEVEL_HEIGHT + THICKNESS);
    const curve = `a${RADIUS},${RADIUS * Math.sin(this.pitch)} 0 0 0 ${2 * RADIUS},0`;
    const outline = `M${top.x - RADIUS},${top.y} V${bottom.y} ${curve} V${top.y} Z`;
    const band = `M${top.x - RADIUS},${(top.y + bottom.y) / 2} ${curve}`;
    return svg(
      "g",
      { class: classes({ disc: true, [colour]: true, ...flags }) },
      svg("path", { class: "side", d: outline }),
      this.oval("top", top, RADIUS),
      colour === "red" && svg("path", { class: "ring", d: band }),
    );
  }

  tag(opinion, best) {
    const { x, y } = this.at(opinion.peg, ROD_HEIGHT + 0.2);
    const { peg, proved, rough } = opinion;
    const text = `${chanceText(opinion)} ${lengthText(opinion)}`.trim();
    const width = 0.3 + 0.16 * text.length;
    return svg(
      "g",
      { class: classes({ tag: true, peg: true, best, proved, rough }), "data-peg": peg },
      svg("rect", { x: x - width / 2, y: y - 0.2, width, height: 0.4, rx: proved ? 0.02 : 0.2 }),
      svg("text", { x, y }, text),
    );
  }
}

const segment = (name, from, to) =>
  svg("line", { class: name, x1: from.x, y1: from.y, x2: to.x, y2: to.y });
