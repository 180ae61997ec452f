"""Reads what a C compiler made: the symbols that it needs, its writable data and its stack."""

import re
from functools import cache

from tests.support import run

# Some distributions turn these on, and they bring symbols of their own.
UNHARDENED = ["-fno-stack-protector", "-U_FORTIFY_SOURCE"]
PROCESSOR_RECORD = {"__cpu_model", "__cpu_features2"}


@cache
def library_symbols():
    libm = run("gcc", "-print-file-name=libm.so.6").stdout.strip()
    symbols = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", libm).stdout.split()
    return {symbol.split("@")[0] for symbol in symbols} | {"memcpy", "memset", "_GLOBAL_OFFSET_TABLE_"}


def foreign_symbols(built):
    """What it needs besides memcpy, memset and libm."""
    return set(re.findall(r" UND (\S+)", run("readelf", "--wide", "--symbols", built).stdout)) - library_symbols()


def writable_sections(built):
    """A constructor would show here too, as .init_array."""
    table = run("readelf", "--wide", "--sections", built).stdout
    sections = re.findall(r"\] (\.\S+) +\w+ +\w+ \w+ (\w+) \w+ +(\w*)", table)
    assert any(name.startswith(".text") for name, _, _ in sections)
    return [name for name, size, flags in sections if "W" in flags and int(size, 16)]


def deepest_stack(assembly, usage):
    """Adds the frames along the deepest chain of calls. A chain that meets itself is recursion."""
    frames = {}
    for name, size, kind in re.findall(r":([\w.]+)\t(\d+)\t(\S+)", usage):
        assert kind != "dynamic", f"{name} has no bound on its stack"
        frames[name.split(".")[0]] = max(int(size), frames.get(name.split(".")[0], 0))
    calls = {name: set() for name in frames}
    for name, body in re.findall(r"^(\w+)[\w.]*:(.*?)^\t\.size", assembly, re.MULTILINE | re.DOTALL):
        if name in frames:
            calls[name] |= set(re.findall(r"\t(?:callq?|j\w+|bl?)\t(\w+)(?:@PLT)?(?!\w|\.cold|\.part)", body))

    def depth(name, chain):
        assert name not in chain, f"{name} is recursive"
        return frames[name] + max((depth(callee, [*chain, name]) for callee in calls[name] & frames.keys()), default=0)

    return max(depth(name, []) for name in frames)
