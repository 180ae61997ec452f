"""WebAssembly in headless Chromium: the example's page, and the manual's JavaScript."""

import base64
import re
import shutil

import numpy as np

from tests import samples
from tests.deploy.browser import opened
from tests.support import ROOT, onnxcc, random, run_reference, save_model
from tests.webassembly import manual_script

EXAMPLE = ROOT / "examples/browser"
# Strokes on a grid of 10 by 10, as x and y in turn. Some digits come in two hands.
DIGITS = [
    (0, "5 0 3 1 2 4 2 7 4 10 6 10 8 7 8 3 7 1 5 0"),
    (1, "5 0 5.2 5 5 10"),
    (1, "3 3 6 0 6 10"),
    (2, "2 2 4 0 6 0 7.5 2 7 5 2 10 8 10"),
    (3, "2 1 5 0 7 1 7 3 4.5 4.7 7 5.5 8 7.5 6 9.7 4 10 2 9"),
    (4, "4 0 2 6 8.5 6, 7 2 6.5 10"),
    (4, "6 10 6.5 0 2 6.5 8.5 6.5"),
    (5, "8 0 3 0 2.5 4.5 5.5 4 8 6 7.5 9 5 10 2 9"),
    (6, "6.5 0 4 2 2.5 6 3 9 5 10 7.5 8.7 7.5 6.3 5.5 5.3 2.7 7"),
    (7, "2 0 8 0 4 10"),
    (7, "2 0 8 0 4 10, 3.5 5 8.5 5"),
    (8, "5 0 3 1 3 3 7 6.5 7.3 9 5 10 2.7 9 3 6.5 7 3 7 1 5 0"),
    (9, "7.5 1.5 5 0 3 1 2.5 3 4.5 4.6 7.5 3.5 7.5 1.5 7.7 7 6.5 9.5 3.5 10"),
]


def centre(page, selector):
    box = page.evaluate(f"document.querySelector('{selector}').getBoundingClientRect().toJSON()")
    return np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])


def test_the_page_is_small_and_reads_drawn_digits(tmp_path):
    site = shutil.copytree(EXAMPLE, tmp_path / "examples/browser")
    (tmp_path / "models").symlink_to(ROOT / "models")
    command = re.search("^onnxcc (.*)", (EXAMPLE / "README.md").read_text(), re.MULTILINE)[1]
    onnxcc(*command.split(), cwd=site)
    with opened(site, tmp_path / "home") as page:
        answer = "document.querySelector('output')?.value"
        page.wait_for(f"{answer} == '?'")
        read = []
        for number, (_, strokes) in enumerate(DIGITS):
            page.drag([centre(page, "button")])
            assert page.evaluate(answer) == "?"
            # Large in the middle, or small in a corner.
            scale, offset = (22, 0) if number % 2 == 0 else (11, -60)
            for stroke in strokes.split(","):
                points = np.array(stroke.split(), float).reshape(-1, 2)
                page.drag(list((points - 5) * scale + offset + centre(page, "canvas")))
            read.append(int(page.evaluate(answer)))
        (tmp_path / "page.png").write_bytes(base64.b64decode(page.send("Page.captureScreenshot")["data"]))
    assert read == [digit for digit, _ in DIGITS]
    assert sorted(page.served) == ["/digits.js", "/digits.wasm", "/index.html"]
    assert sum((site / path[1:]).stat().st_size for path in page.served) < 50_000


def test_a_network_agrees_with_onnx_runtime(tmp_path):
    model, image = samples.network(), random(3, 3, 14, 14)
    onnxcc(save_model(model, tmp_path), "-o", tmp_path / "model.wasm")
    script = manual_script(image, "(await fetch('model.wasm')).arrayBuffer()")
    (tmp_path / "index.html").write_text(f"<script type=module>{script}; window.answer = [...result]</script>")
    with opened(tmp_path, tmp_path / "home") as page:
        answer = np.reshape(page.wait_for("window.answer"), (3, 10))
    np.testing.assert_allclose(answer, run_reference(model, {"image": image})[0], rtol=1e-4, atol=1e-6)
