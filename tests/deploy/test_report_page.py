"""The page of onnxcc info --html, used with a mouse and a keyboard in Chromium."""

from contextlib import contextmanager

import pytest
from onnx import helper

from tests import samples
from tests.deploy.browser import opened
from tests.support import make_model, node, onnxcc, random, save_model

OVERLAPS = """[...document.querySelectorAll(".graph")].flatMap(graph => {
    const boxes = [...graph.querySelectorAll(".frame")].map(frame => frame.getBoundingClientRect());
    return boxes.filter((a, i) => !(a.width > 0) || boxes.slice(0, i).some(
        b => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom));
}).length"""


@contextmanager
def page_of(model, folder, *options):
    (folder / "index.html").write_text(onnxcc("info", "--html", save_model(model, folder), *options).stdout)
    with opened(folder, folder / "home") as page:
        page.wait_for('document.querySelector("#data") && document.readyState === "complete"')
        # This is drawn last, so no error came before it.
        assert "Legend" in texts(page, "#details h4")
        assert page.evaluate(OVERLAPS) == 0
        assert page.evaluate('[...document.querySelectorAll("path")].every(path => !/NaN/.test(path.outerHTML))')
        yield page
        assert set(page.served) <= {"/index.html", "/favicon.ico"}


def texts(page, selector):
    return page.evaluate(f"[...document.querySelectorAll({selector!r})].map(each => each.textContent)")


def middle(page, selector, text=""):
    return page.evaluate(f"""{{
        const found = [...document.querySelectorAll({selector!r})].find(each => each.textContent.includes({text!r}));
        found.scrollIntoView({{block: "center", inline: "center"}});
        const box = found.getBoundingClientRect();
        [box.x + box.width / 2, box.y + box.height / 2] }}""")


def click(page, *what):
    page.drag([middle(page, *what)])


def search(page, text):
    click(page, "#search")
    page.send("Input.insertText", text=text)
    page.send("Input.dispatchKeyEvent", type="keyDown", key="Enter")


def test_pointing_picking_sorting_searching_and_the_theme(tmp_path):
    with page_of(samples.network(), tmp_path, "--target=portable") as page:
        assert "batch = 1" in texts(page, "#totals dd")
        x, y = middle(page, "#after .box", "Conv+Sigmoid")
        page.send("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)
        assert texts(page, "#before .near .title") == ["Conv", "Sigmoid"]
        assert len(texts(page, ".buffer.near")) == 2

        click(page, "#before .box", "Relu")
        assert texts(page, "#details h3") == ["Relu"]
        (kernel,) = texts(page, "#after .linked .title")
        assert kernel.endswith("Conv+Relu") and len(texts(page, "tr.linked")) == 1
        click(page, "#details button", kernel)
        assert f"{2 * 14 * 14 * 27 * 16:,} operations" in texts(page, "#details dd")

        for is_descending in True, False:
            click(page, "th button", "Work")
            titles = page.evaluate('[...document.querySelectorAll("td:nth-child(5)")].map(cell => cell.title)')
            work = [int(title.replace(",", "")) for title in titles]
            assert work == sorted(work, reverse=is_descending) and work[0] != work[-1]

        search(page, "maxpool")
        assert texts(page, "#before .match .title") == texts(page, "#details h3") == ["MaxPool"]
        assert len(texts(page, "tbody tr:not([hidden])")) == 1

        colour = "getComputedStyle(document.body).backgroundColor"
        light = page.evaluate(colour)
        page.send("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": "dark"}])
        assert page.evaluate(colour) != light
        click(page, "#theme")
        assert page.evaluate(colour) == light


def test_names_stay_text(tmp_path):
    (tmp_path / "model.onnx").write_bytes(samples.hostile())
    with page_of(tmp_path / "model.onnx", tmp_path) as page:
        shown = "".join(texts(page, "#before title"))
        assert samples.HOSTILE_NAMES[0] in shown and "a<U+000A><U+001B><U+202E><U+2028>@DATA@" in shown
        search(page, "<img")
        assert any(text.startswith("<img src=x") for text in texts(page, "#details dd"))
        assert page.evaluate("[window.broken, document.images.length, document.scripts.length]") == [None, 0, 2]


def with_function():
    model = make_model([node("Twice", "x", "y", domain="own")], {"x": [4]}, ["y"])
    model.opset_import.append(helper.make_opsetid("own", 1))
    body = [node("Sin", "a", "b"), node("Add", "b b", "c")]
    model.functions.append(helper.make_function("own", "Twice", ["a"], ["c"], body, model.opset_import))
    return model


@pytest.mark.parametrize(
    ("model", "options", "inner"),
    [
        (samples.everything(), [], {"Sin", "Erf", "Add"}),
        (with_function(), [], {"Sin", "Add"}),
        (samples.containers(), [], set()),
        (samples.stateful(), ["--state=*_in=*_out", "--dim=past=0..9", "--dim=rows=1..3"], set()),
        (make_model([node("Relu", "w", "y")], {}, ["y"], {"w": random(0)}), [], set()),
    ],
)
def test_inner_graphs_and_unusual_boundaries(tmp_path, model, options, inner):
    with page_of(model, tmp_path, *options) as page:
        assert inner <= set(texts(page, "#before .inner .title"))
        click(page, "#folded")
        # The handler is called directly, so that an error in it reaches the test.
        page.evaluate("""for (const target of document.querySelectorAll(".box, .buffer")) document.onclick({target})""")
        assert texts(page, "#details h3")


def test_a_search_brings_a_node_of_a_large_graph_into_view(tmp_path):
    operators = ["Add", "Mul", "Sub"]
    nodes = [
        node(
            operators[i % 3], [f"t{i}", f"t{max(i - (40 if i % 50 == 0 else i % 7), 0)}"], [f"t{i + 1}"], name=f"n{i}."
        )
        for i in range(1800)
    ]
    with page_of(make_model(nodes, {"t0": [8]}, ["t1800"]), tmp_path, "--target=portable") as page:
        assert len(texts(page, "#before .box")) == 1802
        search(page, "n1500.")
        assert page.evaluate("""["#before", "#after"].every(pane => {
            const box = document.querySelector(`${pane} .box.linked`).getBoundingClientRect();
            const view = document.querySelector(`${pane} .view`).getBoundingClientRect();
            return box.top >= view.top && box.bottom <= view.bottom && box.left >= view.left && box.right <= view.right;
        })""")
