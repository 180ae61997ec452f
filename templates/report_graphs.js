// The two graphs.
const BOX_HEIGHT = 36, LETTER_WIDTH = 6.7, LONGEST_LABEL = 24;

function shortened(text, keepsEnd) {
  const letters = [...text];
  if (letters.length <= LONGEST_LABEL) return text;
  const kept = (keepsEnd ? letters.slice(1 - LONGEST_LABEL) : letters.slice(0, LONGEST_LABEL - 1)).join("");
  return keepsEnd ? `\u2026${kept}` : `${kept}\u2026`;
}

function makeBox(item, mostWork) {
  const lines = [shortened(item.title, item.isPort), shortened(item.note, "operator" in item)];
  const columns = line => line.replace(/[\u1100-\u11FF\u2E80-\uFFFF]/g, "..").length;
  const width = Math.ceil(Math.max(...lines.map(columns), 4) * LETTER_WIDTH) + (item.isPort ? 26 : 14);
  const isInner = item.owner ?? item.nodes?.[0]?.owner, corner = { x: -width / 2, y: -BOX_HEIGHT / 2 };
  const element = svg("g", { class: `box ${item.isPort ? "port" : item.kind ?? ""} ${isInner ? "inner" : ""}` },
    svg("title", {}, `${item.title}\n${item.note}`),
    svg("rect", { class: "frame", ...corner, width, height: BOX_HEIGHT, rx: item.isPort ? BOX_HEIGHT / 2 : 4 }),
    item.work && svg("rect", { class: "work", x: corner.x + 2, y: BOX_HEIGHT / 2 - 4, height: 3,
                               width: ((width - 4) * item.work) / mostWork }),
    svg("text", { class: "title", y: -3 }, lines[0]), svg("text", { class: "note", y: 10 }, lines[1]));
  return { item, width, leadsOut: item.role === "output" && item.isPort, element: show(item, element) };
}

// One end of a wire that was cut. It stands for the box at the other end.
function makeStub(box, other, direction) {
  const place = (box[direction] = (box[direction] ?? 0) + 1);
  const x = box.x + box.width / 2 - ((place * 10) % (box.width - 10)) - 4;
  const y = box.y + (direction * BOX_HEIGHT) / 2;
  return Object.assign(svg("g", { class: "stub" },
    svg("title", {}, `${direction > 0 ? "To" : "From"} ${other.item.title}\n${other.item.note}`),
    svg("path", { d: `M${x} ${y}v${direction * 6}` }),
    svg("circle", { cx: x, cy: y + direction * 9, r: 3.5 })), { item: other.item });
}

function makePane(section) {
  const view = section.querySelector(".view");
  let all, size, scale, isDragged;
  function zoom(factor, x = view.clientWidth / 2, y = view.clientHeight / 2) {
    const picture = view.firstChild, frame = view.getBoundingClientRect(), old = picture.getBoundingClientRect();
    const least = Math.min(0.2, view.clientHeight / size.height, view.clientWidth / size.width);
    scale = Math.min(Math.max(scale * factor, least), 2);
    fill(picture, { width: size.width * scale, height: size.height * scale }, []);
    const now = picture.getBoundingClientRect();
    view.scrollLeft += now.left + ((frame.left + x - old.left) * now.width) / old.width - frame.left - x;
    view.scrollTop += now.top + ((frame.top + y - old.top) * now.height) / old.height - frame.top - y;
  }
  const tool = (text, title, onclick) => html("button", { title, "aria-label": title, onclick }, text);
  section.querySelector(".tools").append(
    tool("\u2212", "Zoom out", () => zoom(1 / 1.4)), tool("+", "Zoom in", () => zoom(1.4)),
    tool("Fit", "Fit the width", () => zoom(Math.min(1, (view.clientWidth - 2) / size.width) / scale)),
    tool("\u2922", "Enlarge or restore this pane", () => section.classList.toggle("wide")));
  view.addEventListener("wheel", event => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const frame = view.getBoundingClientRect();
    zoom(Math.exp(-event.deltaY / 300), event.clientX - frame.left, event.clientY - frame.top);
  }, { passive: false });
  view.onpointerdown = start => {
    const { scrollLeft, scrollTop } = view;
    isDragged = false;
    view.onpointermove = ({ buttons, pointerType, clientX, clientY }) => {
      if (buttons !== 1 || pointerType !== "mouse") return (view.onpointermove = null);
      isDragged ||= Math.hypot(clientX - start.clientX, clientY - start.clientY) > 4;
      if (isDragged) view.scrollTo(scrollLeft + start.clientX - clientX, scrollTop + start.clientY - clientY);
    };
  };
  // A long graph wanders sideways, so the wheel follows it rather than leave the view empty.
  view.onwheel = ({ deltaX, deltaY }) => {
    const from = view.scrollTop + deltaY;
    const near = all.filter(({ y }) => y * scale > from && y * scale < from + view.clientHeight);
    const distance = box => box.x * scale - view.scrollLeft - view.clientWidth / 2;
    const seen = near.filter(box => Math.abs(distance(box)) < view.clientWidth / 2);
    if (!deltaX && seen.length < near.length / 4) view.scrollLeft += distance(near[near.length >> 1]);
  };
  view.onclick = event => isDragged && event.stopPropagation();

  // `sourcesOf` gives the items that one reads. Only those that come before it are joined to it.
  return (members, sourcesOf, caption) => {
    const boxes = new Map(), edges = [], mostWork = largest(kernels, "work");
    for (const item of members) {
      item.shown = item.shown.filter(element => !view.contains(element));
      item.wires = (item.wires ?? []).filter(element => !view.contains(element));
      const to = makeBox(item, mostWork);
      for (const source of unique(sourcesOf(item))) if (boxes.has(source)) edges.push({ from: boxes.get(source), to });
      boxes.set(item, to);
    }
    all = [...boxes.values()];
    size = layOut(all, edges, BOX_HEIGHT);
    const wires = edges.map(({ from, to, path }) => {
      const wire = path ? svg("path", { class: "edge", d: `${path}m-3.5 -5l3.5 5l3.5 -5` })
        : svg("g", { class: "edge" }, makeStub(from, to, 1), makeStub(to, from, -1));
      for (const end of [from, to]) end.item.wires.push(wire);
      return wire;
    });
    scale = Math.min(1, Math.max(0.8, (view.clientWidth - 14) / size.width));
    view.replaceChildren(svg("svg", { viewBox: `0 0 ${size.width} ${size.height}`, width: size.width * scale,
                                      height: size.height * scale },
      wires, all.map(box => fill(box.element, { transform: `translate(${box.x} ${box.y})` }, []))));
    section.querySelector("small").textContent = caption;
    centre(all.reduce((top, box) => (box.y < top.y ? box : top)).element);
  };
}

const drawBefore = makePane(find("#before"));
function drawNodes() {
  const hidden = find("#folded").checked ? 0 : nodes.filter(node => node.isFolded).length;
  drawBefore(drawn.filter(item => !hidden || !item.isFolded),
    item => [...item.inputs, ...item.results].map(tensor => tensor.maker),
    `${counted(nodes.length, "node")}${hidden ? `, ${exact(hidden)} folded away` : ""}`);
}

function drawKernels() {
  const outer = role => buffers.filter(buffer => buffer.role === role)
    .map(buffer => buffer.port ?? addPort({ name: buffer.name, type: buffer.holds, users: [] }, role, null, buffer));
  const inputs = outer("input"), outputs = outer("output");
  makePane(find("#after"))([...inputs, ...kernels, ...outputs],
    item => item.isPort ? item.buffer?.writers ?? []
      : [...item.sources, ...item.reads.filter(buffer => buffer.role === "input").map(buffer => buffer.port)],
    counted(kernels.length, "kernel"));
}

