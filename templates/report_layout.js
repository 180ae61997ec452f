// Sugiyama's layered drawing of an acyclic graph: layers, then the order within each, then the places.
const LAYER_GAP = 28, BOX_GAP = 18, WIRE_GAP = 8, SWEEPS = 8;
// Wires that pass more layers than this would push everything else apart, so they are cut.
const LONGEST_WIRE = 16;

// Boxes have a `width`, and outputs `leadsOut`. Every edge runs from an earlier box to a later one. Each box gets the
// x and y of its centre, and each edge that is not cut a path.
function layOut(boxes, edges, height) {
  const layers = makeLayers(boxes, edges);
  orderLayers(layers);
  const cells = layers.flat(), runs = [0, 1, 2, 3].map(corner => alignedPlaces(layers, corner & 1, corner >> 1));
  const extent = (run, pick) => cells.reduce((end, cell) => pick(end, run.get(cell)), run.get(cells[0]));
  const middles = runs.map(run => (extent(run, Math.min) + extent(run, Math.max)) / 2);
  for (const cell of cells) {
    const places = runs.map((run, i) => run.get(cell) - middles[i]).sort((a, b) => a - b);
    cell.x = (places[1] + places[2]) / 2;
  }
  const left = cells.reduce((end, cell) => Math.min(end, cell.x - cell.width / 2), Infinity) - BOX_GAP;
  let y = BOX_GAP + height / 2;
  for (const layer of layers) {
    // Wires that travel far sideways need more room to be told apart.
    let reach = 0;
    for (const cell of layer)
      for (const above of cell.above) reach = Math.max(reach, Math.abs(above.x + left - cell.x));
    y += Math.min(reach / 14, 3 * LAYER_GAP);
    for (const cell of layer) Object.assign(cell, { x: cell.x - left, y });
    y += height + LAYER_GAP;
  }
  for (const edge of edges) edge.path = isCut(edge) ? null : pathOf(edge, height / 2);
  const right = cells.reduce((end, cell) => Math.max(end, cell.x + cell.width / 2), 0);
  return { width: right + BOX_GAP, height: y - height / 2 };
}

const isCut = ({ from, to }) => to.layer - from.layer > LONGEST_WIRE;

// An edge that passes a layer has a cell of no width there, which all edges from the same box share.
function makeLayers(boxes, edges) {
  for (const box of boxes)
    Object.assign(box, { layer: 0, sources: [], targets: [], above: [], below: [], wire: [box] });
  for (const { from, to } of edges) {
    from.targets.push(to);
    to.sources.push(from);
  }
  const settle = () => {
    for (const box of boxes) for (const source of box.sources) box.layer = Math.max(box.layer, source.layer + 1);
  };
  settle();
  // Each box then sinks to just above its first user on the way to an output, so that a side branch lies where it is
  // needed. One that leads to none, such as a check, follows its sources or else the box after it.
  let following = 0;
  for (const box of [...boxes].reverse()) {
    const users = box.targets.filter(target => target.leadsOut);
    if (users.length) box.layer = users.reduce((layer, user) => Math.min(layer, user.layer), Infinity) - 1;
    if ((box.leadsOut ||= users.length > 0)) following = box.layer;
    else box.layer = box.sources.length ? 0 : following;
  }
  settle();
  const layers = [];
  const place = cell => (layers[cell.layer] ??= []).push(cell);
  const join = (upper, lower) => {
    upper.below.push(lower);
    lower.above.push(upper);
  };
  for (const { from, to } of edges.filter(edge => !isCut(edge))) {
    while (from.wire.length < to.layer - from.layer) {
      const cell = { layer: from.layer + from.wire.length, width: 0, above: [], below: [] };
      join(from.wire.at(-1), cell);
      from.wire.push(cell);
    }
    join(from.wire[to.layer - from.layer - 1], to);
  }
  // Depth first, so that a tree starts without crossings.
  const seen = new Set(), waiting = boxes.filter(box => !box.above.length).reverse();
  for (let cell; (cell = waiting.pop()); )
    if (!seen.has(cell)) {
      seen.add(cell);
      place(cell);
      for (let i = cell.below.length; i--; ) waiting.push(cell.below[i]);
    }
  return layers.filter(Boolean);
}

const numberCells = layer => layer.forEach((cell, i) => (cell.order = i));

// Counted with a Fenwick tree of the wires that have arrived so far.
function crossingsBelow(layer, next) {
  const tree = new Array(next.length + 1).fill(0);
  let crossings = 0;
  for (const cell of layer) {
    for (const { order } of cell.below)
      for (let i = next.length - order - 1; i > 0; i &= i - 1) crossings += tree[i];
    for (const { order } of cell.below)
      for (let i = next.length - order; i <= next.length; i += i & -i) tree[i]++;
  }
  return crossings;
}

// Sweeps down and up, moving each cell to the mean of its neighbours, and keeps the order with the fewest crossings.
function orderLayers(layers) {
  let best, fewest = Infinity;
  layers.forEach(numberCells);
  for (let sweep = 0; sweep <= SWEEPS && fewest; sweep++) {
    const side = sweep % 2 ? "above" : "below";
    for (const layer of !sweep ? [] : sweep % 2 ? layers : [...layers].reverse()) {
      const moving = layer.filter(cell => cell[side].length);
      for (const cell of moving)
        cell.mean = cell[side].reduce((sum, other) => sum + other.order, 0) / cell[side].length;
      moving.sort((a, b) => a.mean - b.mean).reverse();
      layer.forEach((cell, i) => (layer[i] = cell[side].length ? moving.pop() : cell));
      numberCells(layer);
    }
    const crossings = layers.reduce((sum, layer, i) => sum + crossingsBelow(layer, layers[i + 1] ?? []), 0);
    if (crossings < fewest) [fewest, best] = [crossings, layers.map(layer => [...layer])];
  }
  best.forEach((layer, i) => (layers[i] = layer));
}

// Brandes and Koepf's method, from one corner: each cell lines up with a median neighbour, and the columns that this
// makes are pushed together. Long wires line up first, so they stay straight.
function alignedPlaces(ordered, fromRight, fromBottom) {
  const layers = ordered.map(layer => (fromRight ? [...layer].reverse() : layer));
  const side = fromBottom ? "below" : "above", columns = [];
  if (fromBottom) layers.reverse();
  layers.forEach(numberCells);
  for (const layer of layers) {
    const straight = cell => !cell.width && cell[side].find(other => !other.width);
    let limit = Infinity, taken = -1;
    for (const cell of [...layer].reverse()) {
      cell.limit = limit;
      limit = Math.min(limit, straight(cell)?.order ?? Infinity);
    }
    layer.forEach((cell, i) => {
      const near = [...cell[side]].sort((a, b) => a.order - b.order), wire = straight(cell);
      const medians = wire ? [wire] : [near[(near.length - 1) >> 1], near[near.length >> 1]];
      const partner = medians.find(other => other && other.order > taken && other.order < cell.limit);
      taken = partner?.order ?? taken;
      cell.column = partner?.column ?? columns[columns.push({ x: 0, waits: 0, next: [] }) - 1];
      if (!i) return;
      const before = layer[i - 1], gap = before.width && cell.width ? BOX_GAP : WIRE_GAP;
      before.column.next.push([cell.column, (before.width + cell.width) / 2 + gap]);
      cell.column.waits++;
    });
  }
  const ready = columns.filter(column => !column.waits);
  for (const column of ready)
    for (const [next, distance] of column.next) {
      next.x = Math.max(next.x, column.x + distance);
      if (!--next.waits) ready.push(next);
    }
  for (const column of ready.reverse())
    if (column.next.length)
      column.x = column.next.reduce((x, [next, distance]) => Math.min(x, next.x - distance), Infinity);
  return new Map(layers.flat().map(cell => [cell, fromRight ? -cell.column.x : cell.column.x]));
}

function pathOf({ from, to }, half) {
  const cells = [...from.wire.slice(1, to.layer - from.layer), to];
  let path = `M${from.x} ${from.y + half}`, last = from;
  for (const cell of cells) {
    const top = last.y + half, bottom = cell.y - half, middle = (top + bottom) / 2;
    if (cell.x !== last.x) path += `V${top}C${last.x} ${middle} ${cell.x} ${middle} ${cell.x} ${bottom}`;
    last = cell;
  }
  return `${path}V${to.y - half}`;
}
