"""What the tests in Node and in Chromium share."""

import re

from tests.support import ROOT

ON_WASM = ["--target=wasm"]


def manual_script(pixels, reading):
    """The manual's JavaScript for `samples.network`, which leaves its scores in `result`."""
    (script,) = re.findall(r"```js\n(.*?)```", (ROOT / "docs/webassembly.md").read_text(), re.DOTALL)
    return f"const bytes = await {reading}, batch = {len(pixels)}, pixels = {pixels.ravel().tolist()};\n{script}"
