"""Runs a command under the stand-in for NVIDIA's driver. A model must be compiled under it too."""

import argparse
import os

from tests.cuda import environment

parser = argparse.ArgumentParser(prog="python -m tests.cuda", description=__doc__)
instruments = parser.add_mutually_exclusive_group()
instruments.add_argument("--sanitize", action="store_true", help="run kernels under AddressSanitizer")
instruments.add_argument("--count-loads", action="store_true", help="print each launch's global loads")
parser.add_argument("--no-nvrtc", dest="nvrtc", action="store_false", help="skip the real NVRTC, and so the PTX")
parser.add_argument("--quick", dest="optimize", action="store_false", help="build kernels without optimization")
parser.add_argument("command", nargs=argparse.REMAINDER)
options = vars(parser.parse_args())
command = options.pop("command") or parser.error("name a command")
os.execvpe(command[0], command, os.environ | environment(**options))
