// Names from the model only ever become text nodes. What cannot be seen is spelled out.
const visible = text => text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu,
  found => `<U+${found.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}>`);
const find = selector => document.querySelector(selector);
const report = JSON.parse(find("#data").textContent, (_, item) => (typeof item === "string" ? visible(item) : item));
const { nodes, tensors, buffers, schedule: kernels } = report;

function fill(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes))
    if (typeof value === "function") made[name] = value;
    else made.setAttribute(name, value);
  for (const child of children.flat(2)) if (child) made.append(child);
  return made;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function scaled(amount, base, units) {
  let unit = 0;
  for (; amount >= 1000 && unit < units.length - 1; unit++) amount /= base;
  return `${+amount.toPrecision(3)} ${units[unit]}`.trim();
}
const bytes = amount => scaled(amount, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
const count = amount => scaled(amount, 1000, ["", "k", "M", "G", "T"]);
const exact = amount => amount.toLocaleString("en");
const counted = (amount, noun) => `${exact(amount)} ${noun}${amount === 1 ? "" : "s"}`;
const largest = (items, key) => items.reduce((most, item) => Math.max(most, item[key]), 1);
const unique = items => [...new Set(items)];
const picks = (list, places) => places.filter(place => place !== null).map(place => list[place]);

// Nodes, ports, kernels and buffers are items. Each has a title, a note, the items that it links to, the elements that
// show it, and a function that lists its details.

const addItem = (item, fields) => Object.assign(item, { shown: [] }, fields);
const kindOf = kernels =>
  kernels.reduce((a, b) => (b.work > a.work || a.kind === "margins" ? b : a), kernels[0])?.kind;
const tensorRow = (tensor, item) => [item, tensor.name, `${tensor.constant ? "constant " : ""}${tensor.type ?? ""}`];

// An input or an output. A sequence or a map has more buffers than ports, and each further one gets a port of its own.
function addPort(tensor, role, owner, buffer) {
  buffer ??= !owner && buffers.find(each => each.role === role && each.name === tensor.name);
  const port = { isPort: true, role, owner, kernels: [], inputs: role === "output" ? [tensor] : [], results: [] };
  addItem(port, {
    title: tensor.name, note: tensor.type ?? "", words: role, links: () => [...port.kernels, port.buffer],
    details: () => ({
      facts: { Role: owner ? `input of a graph in ${owner.title}` : role, Type: tensor.type },
      "Used by": role === "input" && tensor.users, "Made by": role === "output" && [tensor.maker],
      Kernels: port.kernels,
    }),
  });
  if (role === "input") tensor.maker = port;
  if (buffer) buffer.port = Object.assign(port, { buffer, kernels: unique([...buffer.writers, ...buffer.readers]) });
  return port;
}

// A node's own kernels, or else those of the nearest nodes after it that have some.
function kernelsFrom(start) {
  const reached = new Set([start]);
  for (const node of reached)
    if (!node.kernels.length) for (const user of node.outputs.flatMap(tensor => tensor.users)) reached.add(user);
  return unique([...reached].flatMap(node => node.kernels));
}

// Returns what the graph holds, with that of its inner graphs, so that every edge runs forwards.
function addGraph(graph, owner) {
  const held = picks(tensors, graph.inputs).map(tensor => addPort(tensor, "input", owner));
  // The inputs of a function, a Loop or a Scan start as those of its node.
  if (owner) held.forEach((port, i) => (port.inputs = picks(tensors, owner.places.slice(i, i + 1))));
  for (const node of picks(nodes, graph.nodes)) {
    const outputs = picks(tensors, node.outputs), inputs = picks(tensors, node.inputs);
    const results = node.graphs.flatMap(inner => picks(tensors, inner.outputs));
    const isFolded = outputs.every(output => output.constant || !output.type);
    const remark = isFolded
      ? outputs.some(output => output.constant) ? "Computed while compiling." : "Never runs."
      : !node.kernels.length && !node.graphs.length &&
        "No kernel of its own: it is part of how others index their data, or it shares another's result.";
    addItem(node, {
      title: node.operator, note: node.name, words: [...inputs, ...outputs].map(tensor => tensor.name).join(" "),
      places: node.inputs, inputs, outputs, results, owner, isFolded, kind: kindOf(node.kernels),
      links: () => [...node.inner, ...kernelsFrom(node), ...node.kernels.flatMap(kernel => kernel.writes)],
      details: () => ({
        facts: { Name: node.name, Note: remark,
                 Inside: owner && `${graph.attribute ?? "the function"} of ${owner.title} ${owner.name}` },
        [node.kernels.length ? "Kernels" : "Next kernels"]: kernelsFrom(node),
        Inputs: inputs.map(tensor => tensorRow(tensor, tensor.maker)),
        Outputs: outputs.map(tensor => tensorRow(tensor)), "Used by": unique(outputs.flatMap(tensor => tensor.users)),
        "Part of": [owner], Holds: node.inner.filter(inner => !inner.isFolded),
      }),
    });
    node.inner = node.graphs.flatMap(inner => addGraph(inner, node));
    for (const tensor of outputs) tensor.maker = node;
    for (const tensor of [...inputs, ...results]) tensor.users.push(node);
    for (const each of [...node.inner, node]) held.push(each);
  }
  return owner ? held : held.concat(picks(tensors, graph.outputs).map(tensor => addPort(tensor, "output")));
}

function addKernel(kernel, place) {
  for (const [key, list] of Object.entries({ nodes, reads: buffers, writes: buffers, sources: kernels }))
    kernel[key] = picks(list, kernel[key]);
  for (const node of kernel.nodes) node.kernels.push(kernel);
  for (const buffer of kernel.reads) buffer.readers.push(kernel);
  for (const buffer of kernel.writes) buffer.writers.push(kernel);
  const operators = kernel.kind === "margins" ? [] : unique(kernel.nodes.map(node => node.operator));
  addItem(kernel, {
    place, title: `#${place + 1} ${operators.join("+") || (kernel.kind === "map" ? "copy" : kernel.kind)}`,
    note: kernel.result ?? "",
    words: `${kernel.kind} ${kernel.nodes.map(node => `${node.operator} ${node.name}`).join(" ")}`,
    links: () => [...kernel.nodes, ...kernel.reads, ...kernel.writes],
    details: () => ({
      facts: { Kind: kernel.kind, Result: kernel.result, Work: counted(kernel.work, "operation"),
               Weights: counted(kernel.weights, "byte"), Workspace: `${counted(kernel.in_use, "byte")} in use` },
      "ONNX nodes": kernel.nodes, Reads: kernel.reads, Writes: kernel.writes, Needs: kernel.sources,
      "Takes strips of rows in turn with":
        kernels.filter(other => kernel.group !== null && other.group === kernel.group && other !== kernel),
    }),
  });
}

function addBuffer(buffer) {
  addItem(buffer, {
    title: `${buffer.name ?? buffer.role}, ${bytes(buffer.bytes)}`, note: buffer.holds ?? "",
    kind: kindOf(buffer.writers),
    links: () => [...buffer.writers, ...buffer.readers, ...buffer.writers.flatMap(kernel => kernel.nodes)],
    details: () => ({
      facts: { Role: buffer.role, "Made for": buffer.holds, Size: counted(buffer.bytes, "byte"),
               Offset: "offset" in buffer && exact(buffer.offset),
               "In use": buffer.lifetime && `from #${buffer.lifetime[0] + 1} to #${buffer.lifetime[1] + 1}` },
      "Written by": buffer.writers, "Read by": buffer.readers, Overwrites: [buffers[buffer.overwrites]],
    }),
  });
}

for (const node of nodes) node.kernels = [];
for (const tensor of tensors) tensor.users = [];
for (const buffer of buffers) Object.assign(buffer, { readers: [], writers: [] });
kernels.forEach(addKernel);
buffers.forEach(addBuffer);
const drawn = addGraph(report.graph);

