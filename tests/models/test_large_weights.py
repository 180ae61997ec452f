"""External data past 2 GB, which neither protobuf nor x86-64's default code model can hold."""

import numpy as np
import onnx

from tests.support import assert_agrees, make_model, node, random, save_model


def test_rows_on_both_sides_of_two_gigabytes(tmp_path):
    rows, columns = 600_000, 1024
    picked = np.array([0, 524_287, 524_288, rows - 1])
    table = np.memmap(tmp_path / "table.bin", np.float32, "w+", shape=(rows, columns))
    table[picked] = random(len(picked), columns)
    table.flush()
    weights = random(columns, 5)
    nodes = [node("Gather", "table ids", "rows"), node("MatMul", "rows weights", "y")]
    model = make_model(nodes, {"ids": picked}, ["y"], {"weights": weights})
    stored = model.graph.initializer.add(name="table", data_type=onnx.TensorProto.FLOAT, dims=table.shape)
    stored.data_location = onnx.TensorProto.EXTERNAL
    stored.external_data.add(key="location", value="table.bin")
    expected = [table[picked] @ weights]
    assert_agrees(save_model(model, tmp_path), [{"ids": picked}], "--weights=file", expected_list=[expected])
