"""Compile a LightGBM model into an object file with tl2cgen or lleaves, at their fastest documented settings."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import lleaves
import tl2cgen
import treelite

TREES_PER_FILE = 8
# With its trees inlined into one function, a forest of 11 MB had not compiled after 20 minutes.
LARGE = 2**21


def with_tl2cgen(forest: Path, compiled: Path) -> None:
    """The file's counts of rows give the branch hints. Small files keep the C compiler's time and memory down."""
    model, folder = treelite.frontend.load_lightgbm_model(forest), compiled.parent
    tl2cgen.generate_c_code(model, folder, {"quantize": 1, "parallel_comp": -(-model.num_tree // TREES_PER_FILE)})
    sources = sorted(folder.glob("*.c"))
    subprocess.run(["cc", "-O3", "-march=native", "-fPIC", "-r", *sources, "-o", compiled], check=True)


def with_lleaves(forest: Path, compiled: Path, one_row: bool) -> None:
    """Blocks of trees serve the instruction cache over many rows, and only add work to one."""
    model = lleaves.Model(str(forest))
    blocking = {"fblocksize": model.num_trees()} if one_row else {}
    model.compile(compiled, fcodemodel="small", use_fp64=False, finline=forest.stat().st_size < LARGE, **blocking)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("setting", choices=["tl2cgen", "lleaves", "lleaves_one_row"])
    parser.add_argument("forest", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    arguments.output.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=arguments.output.parent) as folder:
        compiled = Path(folder) / "forest.o"
        if arguments.setting == "tl2cgen":
            with_tl2cgen(arguments.forest, compiled)
        else:
            with_lleaves(arguments.forest, compiled, arguments.setting == "lleaves_one_row")
        compiled.rename(arguments.output)


if __name__ == "__main__":
    main()
