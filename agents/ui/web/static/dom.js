// Elements are only ever built here, from text nodes, so no name can turn into markup.

export const byId = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const classes = (flags) => Object.keys(flags).filter((name) => flags[name]).join(" ");

// Redraws a container without taking the keyboard's focus away from it.
export function redraw(container, children) {
  const focused = [...container.querySelectorAll("button")].indexOf(document.activeElement);
  container.replaceChildren(...children);
  container.querySelectorAll("button")[focused]?.focus({ preventScroll: true });
}
