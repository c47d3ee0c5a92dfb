// The keyboard. Only the box for a move list keeps these keys to itself.

const KEYS = { Home: "to-start", ArrowLeft: "back", ArrowRight: "forward", End: "to-end", "[": "turn-left", "]": "turn-right", u: "undo" };

export function listenToKeys(onAction, onPeg) {
  let column = -1;
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || target.matches("#pasted")) return;
    if (key === "Shift") return; // some layouts need it for the digit of a peg
    const peg = column >= 0 && /^[1-4]$/.test(key) ? 4 * (key - 1) + column : null;
    column = [..."abcd"].indexOf(key.toLowerCase());
    if (!(key in KEYS) && peg === null && column < 0) return;
    // A dropdown would take the key as a choice. It keeps up, down and space.
    event.preventDefault();
    if (target.matches("select, [data-drops]")) target.blur();
    if (key in KEYS) onAction(KEYS[key]);
    else if (peg !== null) onPeg(peg);
  });
}
