// Rules for every click, so that none is taken for more than the user meant.

export function guardClicks() {
  const guard = (event) => {
    const target = event.target.closest("button, #arena");
    // Enter or the space bar would press it again, long after.
    if (target?.matches("[data-drops]")) target.blur();
    // By the second half of a double click, something else may be beneath the pointer.
    if (event.detail > 1 && target && !target.matches("[data-repeats], .steps button")) {
      event.preventDefault();
      event.stopPropagation();
    }
  };
  addEventListener("click", guard, { capture: true });
}
