// Pointing and picking.

const marked = { near: [], linked: [], match: [] };
let picked;

function mark(name, elements) {
  for (const element of marked[name]) element.classList.remove(name);
  for (const element of (marked[name] = elements)) element.classList.add(name);
}
const linkedTo = item => (item ? [item, ...item.links()].filter(Boolean) : []);
const elementsOf = item => [...linkedTo(item).flatMap(each => each.shown), ...(item?.wires ?? [])];

function show(item, element) {
  item.shown.push(Object.assign(element, { item }));
  return element;
}

function centre(element) {
  const view = element.closest(".view"), outer = view.getBoundingClientRect(), inner = element.getBoundingClientRect();
  const margin = 30;
  if (element.tagName !== "TR" && (inner.left < outer.left + margin || inner.right > outer.right))
    view.scrollLeft += (inner.left + inner.right - outer.left - outer.right) / 2;
  if (inner.top < outer.top + margin || inner.bottom > outer.bottom - margin / 2)
    view.scrollTop += (inner.top + inner.bottom - outer.top - outer.bottom) / 2;
}

// Every view but the one that was clicked scrolls to the first of what it marks.
function pick(item, clicked) {
  picked = item;
  const elements = elementsOf(item).filter(element => element.isConnected), done = new Set([clicked]);
  mark("linked", elements);
  for (const element of elements.filter(element => element.item && !element.hidden)) {
    if (!done.has(element.closest(".view"))) centre(element);
    done.add(element.closest(".view"));
  }
  showDetails(item);
}

const definitions = facts =>
  Object.entries(facts).map(([name, value]) => value && [html("dt", {}, name), html("dd", {}, value)]).filter(Boolean);

function showDetails(item) {
  const { facts, ...lists } = item ? item.details() : summary();
  const row = entry => {
    const [target, title, note] = Array.isArray(entry) ? entry : [entry, entry.title, entry.note];
    const name = target ? Object.assign(html("button", {}, title), { item: target }) : title;
    return html("p", {}, name, html("small", {}, note));
  };
  const view = find("#details .view");
  view.replaceChildren(html("div", {}, item && html("h3", {}, item.title), html("dl", {}, definitions(facts)),
    Object.entries(lists).map(([name, entries]) =>
      entries && entries.some(Boolean) && [html("h4", {}, name), ...entries.filter(Boolean).map(row)]),
    !item && legend()));
  view.scrollTop = 0;
}

function summary() {
  const formula = size => typeof size === "string" && size.length < 200 && size;
  const open = report.arguments.filter(argument => argument.role === "dimension");
  const ports = role => drawn.filter(item => item.isPort && !item.owner && item.role === role);
  return {
    facts: { Options: report.options, Work: formula(report.work), Workspace: formula(report.workspace) },
    "Open dimensions": open.map(({ name, minimum, maximum }) =>
      [null, name, maximum < 2 ** 31 - 1 ? `${minimum} to ${maximum}` : `${minimum} or more`]),
    Inputs: ports("input"), Outputs: ports("output"), "Peak of the workspace": [kernels[report.peak?.kernel - 1]],
  };
}

function legend() {
  return [html("h4", {}, "Legend"),
    unique(kernels.map(kernel => kernel.kind)).map(kind => html("p", { class: `kind ${kind}` }, kind)),
    html("p", { class: "kind" }, "no kernel of its own"),
    html("h4", {}, "Reading the graphs"),
    html("small", {}, "A dashed box lies in a branch, a loop or a function. The bar in a kernel is its work. A small " +
      "ring leads to a distant box. Point at anything to see what belongs to it, and click to keep that. Drag to " +
      "move a graph, and zoom with Ctrl and the wheel.")];
}

function itemAt(element) {
  while (element && !element.item) element = element.parentElement;
  return element?.item;
}

// Searching. Enter steps through the matches.

let matches = [];
function search() {
  const words = find("#search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const holds = text => words.every(word => text.toLowerCase().includes(word));
  const fits = item => holds(`${item.title} ${item.note} ${item.words}`), all = [...drawn, ...kernels];
  const named = all.filter(item => holds(`${item.title} ${item.note}`));
  matches = words.length ? unique([...named, ...all.filter(fits)]) : [];
  mark("match", matches.flatMap(item => item.shown));
  for (const kernel of kernels) kernel.row.hidden = !fits(kernel) && !kernel.nodes.some(fits);
  const listed = kernels.filter(kernel => !kernel.row.hidden), work = listed.reduce((sum, each) => sum + each.work, 0);
  find("#kernels small").textContent = `${counted(listed.length, "kernel")}, ${count(work)} operations as compiled`;
  find("#found").textContent = words.length ? `${matches.length} found` : "";
}

function stepThroughMatches(step) {
  const at = matches.indexOf(picked), next = (at < 0 && step < 0 ? -1 : at + step) % matches.length;
  if (!matches.length) return;
  pick(matches.at(next));
  find("#found").textContent = `${matches.indexOf(picked) + 1} of ${matches.length}`;
}

document.title = `${report.file} \u2013 onnxcc`;
find("#file").textContent = report.file;
fill(find("#totals"), {}, definitions({
  Target: report.target, Work: `${count(report.example.work)} operations`, Weights: bytes(report.weights),
  Workspace: bytes(report.example.workspace), Peak: report.peak && bytes(report.peak.bytes),
  "At these sizes, which --dim sets":
    Object.entries(report.example.dimensions).map(pair => pair.join(" = ")).join(", "),
}).map(pair => html("div", {}, pair)));
drawNodes();
drawKernels();
drawWorkspace();
drawTable();
search();
showDetails();

find("#search").oninput = search;
find("#folded").onchange = () => {
  drawNodes();
  search();
  pick(picked);
};
find("#theme").onclick = () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
};
document.onpointerover = event => mark("near", elementsOf(itemAt(event.target)));
document.onclick = ({ target }) => {
  const item = itemAt(target);
  if (item || target.closest(".graph")) pick(item, !target.closest(".stub") && target.closest(".view"));
};
document.onkeydown = event => {
  const isSearching = event.target === find("#search");
  if (event.key === "Escape") pick();
  else if (event.key === "Enter" && isSearching) stepThroughMatches(event.shiftKey ? -1 : 1);
  else if (event.key === "Enter" && event.target.tagName === "TR") event.target.click();
  else if (event.key === "/" && !isSearching) {
    event.preventDefault();
    find("#search").focus();
  }
};
