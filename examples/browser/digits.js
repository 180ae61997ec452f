// Classifies the strokes on the canvas with digits.wasm, which onnxcc compiles from models/digits.onnx.
const pad = document.querySelector("canvas").getContext("2d");
const answer = document.querySelector("output");

const { instance } = await WebAssembly.instantiateStreaming(fetch("digits.wasm")).catch((error) => {
  answer.value = "Cannot load digits.wasm";
  throw error;
});
const { memory, malloc, digits_workspace_size, digits_run } = instance.exports;
const size = digits_workspace_size();
const [workspace, image, probabilities] = [size, 4 * 64, 4 * 10].map((bytes) => malloc(bytes));

function classify(pixels) {
  new Float32Array(memory.buffer, image, 64).set(pixels);
  const status = digits_run(workspace, size, image, probabilities);
  if (status !== 0) throw new Error(`digits_run returned ${status}`);
  return new Float32Array(memory.buffer, probabilities, 10);
}

function paint(context, strokes, width) {
  context.clearRect(0, 0, context.canvas.width, context.canvas.height);
  Object.assign(context, { lineWidth: width, lineCap: "round", lineJoin: "round" });
  context.beginPath();
  for (const stroke of strokes) {
    context.moveTo(...stroke[0]);
    for (const point of stroke) context.lineTo(...point);
  }
  context.stroke();
}

// The model learnt from digits that fill 20 by 32 pixels of a 32 by 32 square, with ink on about 30% of the square,
// in blocks of 4 by 4. So the strokes are drawn again like that, with ever wider pens.
const square = Object.assign(document.createElement("canvas"), { width: 32, height: 32 });
const small = square.getContext("2d", { willReadFrequently: true });

function pixelsOf(strokes) {
  const [across, down] = [0, 1].map((axis) => {
    const places = strokes.flat().map((point) => point[axis]);
    const low = Math.min(...places), high = Math.max(...places);
    return { middle: (low + high) / 2, span: Math.max(high - low, 1) };
  });
  const pixels = new Float32Array(64);
  for (let pen = 3; pen <= 10 && pixels.reduce((sum, pixel) => sum + pixel) < 0.29 * 64; pen += 0.5) {
    // A narrow 1 is not stretched, or its wobble would fill the width.
    const scaleY = (32 - pen) / down.span, scaleX = Math.min((22 - pen) / across.span, 1.5 * scaleY);
    const place = ([x, y]) => [16 + (x - across.middle) * scaleX, 16 + (y - down.middle) * scaleY];
    paint(small, strokes.map((stroke) => stroke.map(place)), pen);
    const { data } = small.getImageData(0, 0, 32, 32);
    pixels.fill(0);
    for (let at = 0; at < 32 * 32; at++) pixels[(at >> 7) * 8 + ((at % 32) >> 2)] += data[4 * at + 3] / 255 / 16;
  }
  return pixels;
}

const bars = Array.from({ length: 10 }, (_, digit) => {
  const label = document.querySelector("#scores").appendChild(document.createElement("label"));
  label.append(digit);
  return label.appendChild(document.createElement("progress"));
});

function show(strokes) {
  paint(pad, strokes, 14);
  const scores = strokes.length ? classify(pixelsOf(strokes)) : bars.map(() => 0);
  bars.forEach((bar, digit) => (bar.value = scores[digit]));
  answer.value = strokes.length ? scores.indexOf(Math.max(...scores)) : "?";
}

let strokes = [];
pad.canvas.onpointerdown = (event) => {
  pad.canvas.setPointerCapture(event.pointerId);
  strokes.push([[event.offsetX, event.offsetY]]);
  show(strokes);
};
pad.canvas.onpointermove = (event) => {
  if (!pad.canvas.hasPointerCapture(event.pointerId)) return;
  strokes.at(-1).push([event.offsetX, event.offsetY]);
  show(strokes);
};
document.querySelector("button").onclick = () => show((strokes = []));
show(strokes);
