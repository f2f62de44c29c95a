// Reading the compact rows that recording.py and tables.py write.

const DATA = JSON.parse(byId("data").textContent);
const Role = { OWN: 0, FOLDED: 1, CONDUIT: 2, HIDDEN: 3 };
const INTERFACE = 0;

// Control characters would be invisible, and those that set a direction could reorder what stands beside them.
function visible(text) {
  const escape = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(/[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu, escape);
}

const textAt = (number) => visible(DATA.texts[number]);

function placeAt(number) {
  if (number < 0) return null;
  const [fileNumber, line] = DATA.places[number];
  const file = DATA.files[fileNumber];
  return { file, line, text: visible(file.lines[line] ?? "").trim() };
}

function stepOf([rule, text, place, isFolded, cells]) {
  return { rule: textAt(rule), text: textAt(text), place, isFolded, cells };
}

function callOf(row) {
  const [op, node, agent, end, input, value, cost] = row.slice(0, 7).map(textAt);
  const [firstStep, lastStep, start, stop, lane] = row.slice(7);
  return { op, node, agent, end, input, value, cost, firstStep, lastStep, start, stop, lane };
}

function* chunks(flat, size) {
  for (let index = 0; index < flat.length; index += size) yield flat.slice(index, index + size);
}

function toneOf(word) {
  if (["ok", "done", "waiting", "holds", "EFF-DONE"].includes(word)) return "ok";
  if (["open", "incomplete", "unknown", "EFF-REQ"].includes(word)) return "open";
  if (word === "cancelled" || /cancel/i.test(word)) return "cancelled";
  return /^(STEP|REMOTE$|RECV$|HEAL)/.test(word) ? "plain" : "error";
}
