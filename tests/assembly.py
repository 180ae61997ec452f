"""Reads the innermost loops out of a C compiler's AArch64 assembly."""

import re


def innermost_loops(assembly):
    """The instructions from a label to a branch back to it, where no other branch lies between."""
    lines = re.findall(r"^(?:(\.L\w+):|\s+([a-z][^/\n]*))", assembly, re.MULTILINE)
    starts, instructions = {}, []
    for label, instruction in lines:
        if label:
            starts[label] = len(instructions)
            continue
        instructions.append(" ".join(instruction.split()))
        if re.match(r"(b|b\.?(eq|ne|l[otes]|g[te]|h[is]|c[cs]|mi|pl)|[ct]bn?z|ret) ", instructions[-1] + " "):
            if (target := instructions[-1].split()[-1]) in starts:
                yield instructions[starts[target] :]
            starts = {}


def multiplications(loop):
    return sum(bool(re.match(r"(fmla|sdot) v\d+\.4s", instruction)) for instruction in loop)


def spills(loop):
    """A product's loop has no reason to store, or to look at the stack."""
    return [instruction for instruction in loop if re.search(r"^st|\[sp", instruction)]
