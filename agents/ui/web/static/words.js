// How figures and names are written, wherever they appear.

export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

export function chanceText({ value, proved, rough }) {
  if (proved) return ["Loss", "Tie", "Win"][value + 1];
  return `${rough ? "~" : ""}${Math.min(99, Math.max(1, Math.round(50 + 50 * value)))}%`;
}

export const lengthText = ({ length }) => (length ? `${length.exact ? "" : "≤"}${length.moves}` : "");

export const withName = (colour, name) => (name ? `${colour} (${name})` : colour);
