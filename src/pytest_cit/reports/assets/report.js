const find = (selector) => document.querySelector(selector);
const findAll = (selector) => [...document.querySelectorAll(selector)];
const data = JSON.parse(find("#data").textContent);
const { tests, products, features } = data;

const SYMBOLS = {
  passed: "✓", failed: "✕", error: "E", crashed: "C", timeout: "T", skipped: "s", xfailed: "x",
  xpassed: "X", absent: "·", "build-failed": "B", "not-run": "-",
};
const [SKIPPED, XFAILED] = ["skipped", "xfailed"].map((outcome) => String(data.outcomes.indexOf(outcome)));

products.forEach((product, index) => Object.assign(product, { index }));
for (const cause of data.causes) cause.tests = new Set(cause.tests.map((index) => tests[index]));

const count = (number) => number.toLocaleString("en");
const outcomeOf = (test, product) => data.outcomes[test.results[product.index]] ?? "absent";
const inWords = (outcome) => (outcome === "absent" ? "does not apply, or was not collected" : outcome);
const styleOf = (value) => ({ on: "on", off: "off", null: "off" })[value] ?? "value";
const isRed = (product) => product.status.endsWith("failed");
const wordsIn = (input) => input.value.toLowerCase().split(/\s+/).filter(Boolean);
const forShell = (text) => (/^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'"'"'`)}'`);

function button(text, onclick) {
  return Object.assign(element("button", "", text), { onclick });
}

// The details of a cell

function withCopyButton(command) {
  command.append(button("Copy", async ({ target }) => {
    getSelection().selectAllChildren(command.firstChild);
    await navigator.clipboard?.writeText(command.firstChild.textContent);
    target.textContent = navigator.clipboard ? "Copied" : "Selected";
  }));
  return command;
}

function failureParts(index) {
  if (index == null) return [];
  const [message, where, details] = data.failures[index];
  const lines = details.split(/^/m).map((line) => (line.startsWith("E ") ? element("b", "", line) : line));
  const headline = element("p", "message", `${message} `, element("small", "", where));
  return details ? [headline, element("pre", "", ...lines)] : [headline];
}

function showDetails(product, test) {
  const outcome = test ? outcomeOf(test, product) : product.status;
  const causes = data.causes.filter((c) => c.products.includes(product.id) && (!test || c.tests.has(test)));
  const fact = (name, text) => element("p", "", element("small", "", `${name} `), element("code", "", text));
  const command = test ? `${product.command} ${forShell(test.name)}` : product.command;
  const settings = product.values.map((value, n) => element("code", styleOf(value), `${features[n]}=${value}`));
  find("dialog > div").replaceChildren(
    element("span", `outcome ${outcome}`, `${SYMBOLS[outcome]} ${inWords(outcome)}`),
    element("h3", "", test ? `${test.name}[cit:${product.id}]` : `Product ${product.id}`),
    ...(test?.requires ? [fact("Requires", test.requires)] : []),
    ...causes.map((cause) => fact(`Cause (${cause.standing})`, cause.title)),
    withCopyButton(element("div", "command", element("code", "", command))),
    ...failureParts(test ? test.failures[product.index] : product.failure),
    element("small", "", `Product ${product.id}: ${product.status} in ${product.seconds} s (${product.origin})`),
    element("div", "settings", ...settings),
  );
  find("dialog").showModal();
}

// Filters

/** What a click on a cause or on the matrix narrowed the tests to: `{title, test, product}`. */
let scope = null;

function narrow(to) {
  scope = to;
  find("#scope").hidden = !to;
  if (to) {
    find("#scope").textContent = `✕ ${to.title}`;
    for (const input of findAll("#test-filter, .product-filter")) input.value = "";
    find("#show").value = to.show;
    find("#tests").scrollIntoView();
  }
  showTests();
  showProducts();
}

/** Each word is part of an id, or of a setting such as `git=on`. A whole name or value wins. */
function chosenProducts() {
  const settingsOf = (p) => (p.words ??= [p.id, ...p.values.map((v, n) => `${features[n]}=${v}`)].map((w) => w.toLowerCase()));
  return wordsIn(find(".product-filter")).reduce((chosen, word) => {
    const exact = products.some((p) => settingsOf(p).includes(word));
    return chosen.filter((p) => settingsOf(p).some((text) => (exact ? text === word : text.includes(word))));
  }, products);
}

function searchText(test) {
  const messages = new Set(Object.values(test.failures).map((index) => data.failures[index][0]));
  return (test.text ??= [test.name, test.requires, ...messages].join("\n").toLowerCase());
}

// The three grids

const [matrixGrid, testGrid, productGrid] = ["#matrix", "#tests", "#products"].map((id) => {
  find(id).hidden = id === "#matrix" && !data.matrix.length;
  return new Grid(find(`${id} .grid`));
});

function productHeading(product) {
  const title = `${product.id} (${product.status}): ${product.condition}`;
  return { text: product.id, style: isRed(product) ? "red" : "", title };
}

function outcomeCell(outcome) {
  return { text: SYMBOLS[outcome], style: outcome, title: inWords(outcome) };
}

function showTests() {
  const columns = chosenProducts().filter(scope?.product ?? Boolean);
  const words = wordsIn(find("#test-filter"));
  const has = (test, codes) =>
    codes.some((code) => test.results.includes(code)) && columns.some((p) => codes.includes(test.results[p.index]));
  // An accepted failure is xfailed, but still has its traceback.
  const fails = (test) =>
    has(test, data.failing) || (test.results.includes(XFAILED) && columns.some((p) => p.index in test.failures));
  const wanted = { all: Boolean, failing: fails, skipping: (test) => has(test, [SKIPPED]) }[find("#show").value];
  const rows = tests
    .filter(scope?.test ?? Boolean)
    .filter((test) => words.every((word) => searchText(test).includes(word)) && wanted(test));
  const failing = new Set(rows.filter((test) => has(test, data.failing)));
  testGrid.show({
    rows: [...failing, ...rows.filter((test) => !failing.has(test))],
    columns,
    corner: "Test",
    width: 56,
    narrow: true,
    nameWidth: widthOf(tests.map((test) => `${test.name} ${test.requires}`)),
    name: (test) => ({ text: test.name, remark: test.requires, title: `${test.name}\n${test.requires}` }),
    top: productHeading,
    cell: (test, product) => outcomeCell(outcomeOf(test, product)),
    open: (test, product) => showDetails(product, test),
  });
  find("#tests output").value =
    `${count(rows.length)} of ${count(tests.length)} tests, ${count(columns.length)} of ${count(products.length)} products`;
}

function showProducts() {
  const columns = chosenProducts().filter((p) => !find("#only-failed").checked || p.status !== "passed");
  const words = wordsIn(find("#feature-filter"));
  const shown = [...features.keys()].filter((n) => !words.length || words.some((w) => features[n].toLowerCase().includes(w)));
  const RESULT = -1;
  productGrid.show({
    rows: [RESULT, ...shown],
    columns,
    corner: "Feature",
    width: 60,
    nameWidth: widthOf(features),
    name: (n) => (n === RESULT ? { text: "", remark: "result" } : { text: features[n] }),
    top: (product) => ({ ...productHeading(product), remark: `${product.seconds} s` }),
    cell(n, product) {
      if (n === RESULT) return outcomeCell(product.status);
      const value = product.values[n];
      return { text: styleOf(value) === "off" ? "·" : value, style: styleOf(value), title: `${features[n]}=${value}` };
    },
    open: (_, product) => showDetails(product),
  });
  find("#products output").value = `${count(columns.length)} of ${count(products.length)} products`;
}

function showMatrix() {
  const rate = ([ran, failed]) => failed / (ran || 1);
  // Shades are relative to the row: one failing test among a thousand still shows its cause.
  const rows = data.matrix.map(([binding, cells]) => {
    const worst = cells.reduce((most, cell) => Math.max(most, rate(cell)), 0);
    return { binding, name: binding || "(unbound)", cells, heat: cells.map((cell) => rate(cell) / (worst || 1)) };
  });
  const columns = data.columns.map(([feature, value], index) => ({
    feature, value, index, heat: rows.reduce((most, row) => Math.max(most, row.heat[index]), 0),
  }));
  if (find("#worst-first").checked) columns.sort((a, b) => b.heat - a.heat);
  const longest = rows.reduce((most, row) => row.cells.reduce((m, cell) => Math.max(m, cell.join("/").length), most), 0);
  matrixGrid.show({
    rows,
    columns,
    corner: "Binding",
    width: Math.max(58, 10 + longest * LETTER_WIDTH),
    nameWidth: widthOf(rows.map((row) => row.name)),
    name: (row) => ({ text: row.name }),
    top: ({ feature, value }) => ({ text: feature, remark: value, title: `${feature}=${value}` }),
    cell(row, { feature, value, index }) {
      const [ran, failed] = row.cells[index];
      if (!ran) return { text: "·", style: "absent", title: "no such run" };
      const level = failed ? 1 + [0.35, 0.65, 0.9].filter((step) => row.heat[index] > step).length : 0;
      const title = `${feature}=${value}: ${count(failed)} of ${count(ran)} runs failed`;
      return { text: `${failed}/${ran}`, style: `heat${level}`, title };
    },
    open: (row, { feature, value, index }) => narrow({
      title: `${row.name}, ${feature}=${value}`,
      show: row.cells[index][1] ? "failing" : "all",
      test: (test) => test.requires === row.binding,
      product: (product) => product.values[features.indexOf(feature)] === value,
    }),
  });
}

// Wiring

findAll(".command").forEach(withCopyButton);
findAll(".cause > div").forEach((body, index) => {
  const { title, tests } = data.causes[index];
  if (tests.size) body.append(button("Show in the grid", () => narrow({ title, show: "all", test: (test) => tests.has(test) })));
});
for (const section of findAll("section:not([hidden])")) {
  find("#links").append(Object.assign(element("a", "", section.firstElementChild.textContent), { href: `#${section.id}` }));
}
for (const outcome of [...data.outcomes, "absent"]) {
  find(".legend").append(element("span", "", element("i", outcome, SYMBOLS[outcome]), inWords(outcome)));
}
for (const input of findAll(".product-filter")) {
  input.oninput = () => {
    for (const other of findAll(".product-filter")) if (other !== input) other.value = input.value;
    showTests();
    showProducts();
  };
}
find("#test-filter").oninput = find("#show").oninput = showTests;
find("#feature-filter").oninput = find("#only-failed").oninput = showProducts;
find("#worst-first").oninput = showMatrix;
find("#worst-first").checked = data.columns.length > 24;
find("#scope").onclick = () => narrow(null);
find("dialog").onclick = ({ target, currentTarget, offsetX }) => target === currentTarget && offsetX < 0 && target.close();
find("#theme").hidden = false;
find("#theme").onclick = () => {
  const { style } = document.documentElement;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
};

showMatrix();
narrow(null);
