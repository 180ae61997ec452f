// The workspace: kernels run from left to right, and offsets from the bottom up.
const NARROWEST_MOMENT = 1.5;

function drawWorkspace() {
  const view = find("#workspace .view"), held = buffers.filter(buffer => buffer.lifetime && buffer.bytes);
  if (!held.length) return view.append(html("p", {}, "No kernel uses the workspace."));
  const top = held.reduce((end, buffer) => Math.max(end, buffer.offset + buffer.bytes), report.peak?.bytes ?? 1);
  const across = place => `${(100 * place) / kernels.length}%`, tall = size => `${(100 * size) / top}%`;
  const series = (step, end) => Array.from({ length: Math.floor(end / step) + 1 }, (_, i) => i * step);
  const levels = series(2 ** Math.max(Math.ceil(Math.log2(top / 6)), 0), top);
  const width = Math.max(kernels.length * NARROWEST_MOMENT, view.clientWidth - 80);
  const every = [1, 2, 5, 10, 20, 50].find(step => (step * width) / kernels.length >= 30);
  view.append(
    svg("svg", { class: "scale" }, levels.map(level =>
      svg("text", { class: "axis", x: 56, y: tall(top - level), dy: 4 }, bytes(level)))),
    svg("svg", { style: `min-width: ${kernels.length * NARROWEST_MOMENT}px` },
      levels.map(level => svg("line", { class: "grid", x2: "100%", y1: tall(top - level), y2: tall(top - level) })),
      kernels.map(kernel => show(kernel, svg("rect",
        { class: "moment", x: across(kernel.place), width: across(1), height: "100%" },
        svg("title", {}, kernel.title)))),
      series(every, kernels.length).slice(1).map(number =>
        svg("text", { class: "axis", x: across(number - 0.5), y: "100%", dy: 15, "text-anchor": "middle" },
          `${number}`)),
      held.map(buffer => show(buffer, svg("rect", {
        class: `buffer ${buffer.kind ?? ""}`,
        x: across(buffer.lifetime[0]), y: tall(top - buffer.offset - buffer.bytes),
        width: across(buffer.lifetime[1] - buffer.lifetime[0] + 1), height: tall(Math.max(buffer.bytes, top / 200)),
      }, svg("title", {}, `${buffer.title}\n${buffer.note}`)))),
      svg("svg", { viewBox: `0 0 ${kernels.length} 1`, preserveAspectRatio: "none", overflow: "visible" },
        svg("path", { class: "usage", d: `M0 1${kernels.map(kernel => `V${1 - kernel.in_use / top}h1`).join("")}` }))));
  find("#workspace small").textContent = "offsets by kernel; the line is the total in use";
}

// The table.

function drawTable() {
  const names = kernel => kernel.nodes.map(node => `${node.operator} ${shortened(node.name, true)}`).join(", ");
  const columns = [
    { name: "#", width: 52, key: kernel => kernel.place + 1, text: String },
    { name: "Kind", width: 104, key: kernel => kernel.kind },
    { name: "ONNX nodes", key: names },
    { name: "Result", width: 150, key: kernel => kernel.note },
    ...[["Work", "work", count], ["Weights", "weights", bytes], ["In use", "in_use", bytes]].map(([name, key, text]) =>
      ({ name, width: 82, key: kernel => kernel[key], text, most: largest(kernels, key) })),
  ];
  const body = find("#kernels tbody"), head = find("#kernels thead tr");
  for (const kernel of kernels)
    body.append(kernel.row = show(kernel, html("tr", { class: kernel.kind, tabindex: 0 }, columns.map(column => {
      const value = column.key(kernel);
      return html("td", {
        class: column.text ? "number" : column.name === "Kind" ? "kind" : "", title: column.text ? exact(value) : value,
        style: column.most ? `--share: ${(100 * value) / column.most}%` : "",
      }, column.text ? column.text(value) : value);
    }))));
  for (const { name, width, key, text, most } of columns) {
    const cell = html("th", { class: text ? "number" : "", style: width ? `width: ${width}px` : "" },
      html("button", {}, name));
    cell.onclick = () => {
      const descends = cell.ariaSort ? cell.ariaSort === "ascending" : Boolean(most);
      for (const other of head.children) other.ariaSort = null;
      cell.ariaSort = descends ? "descending" : "ascending";
      const compare = (a, b) => (text ? key(a) - key(b) : key(a).localeCompare(key(b), "en", { numeric: true }));
      const sorted = [...kernels].sort((a, b) => (descends ? compare(b, a) : compare(a, b)));
      for (const kernel of sorted) body.append(kernel.row);
      find("#kernels .view").scrollTop = 0;
    };
    head.append(cell);
  }
  head.firstChild.ariaSort = "ascending";
}

