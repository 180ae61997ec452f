"""Builds kernel source for the CPU, and prints the library's path. The driver runs this for each module it loads."""

import os
import re
import sys
import zlib

HERE = os.path.dirname(__file__)  # noqa: PTH120  (importing pathlib would double this program's time)
KERNEL = re.compile(r'extern "C" __global__ void __launch_bounds__\((\d+)[^)]*\)\s+(\w+)\(')
SHARED = re.compile(r"__shared__ ([^;[]*?(\w+)\[[^;]*);")
# Junk goes into each shared array as the first thread of a block passes its declaration.
SHARE = r"static \1; static unsigned long \2_block; stand_in_share(&\2, sizeof \2, &\2_block);"


def main(*arguments):
    *flags, path = arguments
    library = f"{path}.{zlib.crc32(' '.join(flags).encode()):x}.so"
    if not os.access(library, os.R_OK):
        with open(path) as file:  # noqa: PTH123
            source = file.read()
        kernels = "".join(f"STAND_IN_KERNEL({name}, {threads})\n" for threads, name in KERNEL.findall(source))
        partial = f"{library}.{os.getpid()}"
        with open(f"{partial}.cpp", "w") as file:  # noqa: PTH123
            file.write(f'#line 1 "{path}"\n{SHARED.sub(SHARE, source)}\n{kernels}')
        command = ["g++", "-shared", "-nostdlib", "-fPIC", "-pipe", "-include", f"{HERE}/device.hpp", f"{partial}.cpp"]
        failed = os.spawnvp(os.P_WAIT, "g++", [*command, *flags, "-o", partial])
        os.remove(f"{partial}.cpp")  # noqa: PTH107
        if failed:
            sys.exit(1)
        os.replace(partial, library)  # noqa: PTH105
    print(library, end="")


if __name__ == "__main__":
    main(*sys.argv[1:])
