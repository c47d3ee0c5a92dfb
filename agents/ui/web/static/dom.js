// Elements are only ever built here, from text nodes, so no name can turn into markup.

export const byId = (id) => document.getElementById(id);

function fill(element, { onclick = null, ...attributes }, children) {
  element.onclick = onclick;
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const classes = (flags) => Object.keys(flags).filter((name) => flags[name]).join(" ");

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// Changes a container's elements in place. Replacing them would lose the keyboard's focus, and
// a click that an analysis arrives in the middle of.
export function redraw(container, children) {
  const old = [...container.childNodes];
  children.forEach((child, index) => (old[index] ? patch(old[index], child) : container.append(child)));
  for (const spare of old.slice(children.length)) spare.remove();
}

function patch(old, fresh) {
  if (old.nodeName !== fresh.nodeName) return old.replaceWith(fresh);
  if (old.nodeType === Node.TEXT_NODE) return void (old.data === fresh.data || (old.data = fresh.data));
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  old.onclick = fresh.onclick;
  redraw(old, [...fresh.childNodes]);
}
