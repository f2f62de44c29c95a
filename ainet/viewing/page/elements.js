// Making elements. A string becomes a text node, so no text is ever read as markup.

const byId = (id) => document.getElementById(id);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(Boolean));
  return element;
}

function html(tag, attributes, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function svg(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

// Focus would be lost with the old children, and the keyboard's user sent back to the top of the page.
function refill(parent, ...children) {
  const focused = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(...children.flat().filter(Boolean));
  if (!focused) return;
  const twin = [...parent.querySelectorAll("[data-key]")].find((each) => each.dataset.key === focused);
  twin?.focus({ preventScroll: true });
}

function centreOn(pane, element) {
  if (!element) return;
  const [outer, inner] = [pane.getBoundingClientRect(), element.getBoundingClientRect()];
  if (inner.top < outer.top || inner.bottom > outer.bottom) {
    pane.scrollTop += inner.top - outer.top - (outer.height - inner.height) / 2;
  }
}

const grouped = (number) => number.toLocaleString("en-US");
const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

const COLUMN_WIDTH = 6.7; // of the monospace font in pictures
const columnsOf = (character) => (character.codePointAt(0) >= 0x2e80 ? 2 : 1);
const widthOf = (text) => COLUMN_WIDTH * [...text].reduce((sum, each) => sum + columnsOf(each), 0);

function shortened(text, columns) {
  let kept = "";
  for (const character of text) {
    columns -= columnsOf(character);
    if (columns < 0) return `${kept}…`;
    kept += character;
  }
  return kept;
}

// The number of leading items that pass the test.
function leading(items, passes) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (passes(items[middle])) low = middle + 1;
    else high = middle;
  }
  return low;
}
