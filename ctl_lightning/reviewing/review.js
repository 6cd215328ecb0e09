const byId = (id) => document.getElementById(id);
const drop = data.labels.some((label) => label.toLowerCase() === "drop") ? "(drop)" : "drop";
const state = JSON.parse(localStorage.getItem(data.key) || '{"at": 0, "decisions": {}}');

function show() {
  localStorage.setItem(data.key, JSON.stringify(state));
  const [row, text, label, suggested, , reason, pair] = data.rows[state.at];
  const place = `${state.at + 1} of ${data.rows.length}: row ${row}. ${Object.keys(state.decisions).length} decided.`;
  const decision = state.decisions[row] ?? "none yet";
  for (const [id, value] of Object.entries({ place, text, pair, label, suggested, reason, decision })) {
    byId(id).textContent = value ?? "";
  }
}

function move(step) {
  state.at = Math.max(0, Math.min(data.rows.length - 1, state.at + step));
  show();
}

function decide(decision) {
  state.decisions[data.rows[state.at][0]] = decision;
  move(1);
}

function save() {
  // After an apostrophe, a spreadsheet does not run a text as a formula.
  const cell = (value) => `"${String(value).replace(/^(?=\s*[=+@-])/, "'").replaceAll('"', '""')}"`;
  const rows = data.rows.map((row) => [...row.slice(0, 6), state.decisions[row[0]] ?? ""]);
  const lines = [data.columns, ...rows].map((row) => row.map(cell).join(",") + "\r\n");
  const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: "review.csv" }).click();
}

const actions = {
  a: () => decide(data.rows[state.at][3]),
  s: () => decide(data.rows[state.at][2]),
  d: () => decide(drop),
  c: () => byId("other").focus(),
  u: () => {
    delete state.decisions[data.rows[state.at][0]];
    show();
  },
  j: () => move(1),
  k: () => move(-1),
  ArrowRight: () => move(1),
  ArrowLeft: () => move(-1),
  w: save,
};

function choose() {
  const menu = byId("other");
  if (menu.value) decide(menu.value);
  menu.value = "";
  menu.blur();
}

data.labels.forEach((label) => byId("other").add(new Option(label, label)));
// The arrow keys change a menu's value too, so from the keyboard only Enter decides.
let usesKeys = false;
byId("other").addEventListener("pointerdown", () => (usesKeys = false));
byId("other").addEventListener("change", () => usesKeys || choose());
document.querySelectorAll("button").forEach((button) => button.addEventListener("click", actions[button.dataset.key]));
document.addEventListener("keydown", (event) => {
  if (event.target === byId("other")) {
    usesKeys = true;
    if (event.key === "Enter") choose();
    if (event.key === "Escape") event.target.blur();
  } else if (!(event.ctrlKey || event.metaKey || event.altKey) && Object.hasOwn(actions, event.key)) {
    event.preventDefault();
    actions[event.key]();
  }
});
show();
