"""Says from a function's assembly whether a wait that LLVM inserts in case is needed. It is for tools/hazard-mutation.

It shares nothing with wavecheck, and joins all paths, so it errs towards saying that a wait is needed. A wait is
redundant only by these statements:

- gfx11's lane masks. LLVM's recogniser says that the hazard is a read as a mask, a write and a read, that a vector
  write before a scalar read is safe, and that it waits after each such write "to avoid searching". Its releases up to
  19, and Mesa's aco_insert_NOPs.cpp, let a vector instruction with another scalar source end the first step.
- gfx12's cached SGPRs. LLVM's AMDGPUWaitSGPRHazards.cpp lets memory instructions end the hazard, and has a FIXME for
  the flat ones, which Mesa counts. Mesa also lets ten scalar instructions end it.
- `vm_vsrc`. An instruction has read its sources once it has finished, or once `s_wait_xcnt` has covered it.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

Fact = tuple[str, str, tuple[int, ...]]
Facts = frozenset[Fact]
CARRIES = re.compile(r"v_(add|sub|subrev|mad)_co_|v_mad_[iu]64_|v_div_scale")
WRITES_NOTHING = re.compile(r"v_cmpx|s_(cmp|bitcmp|set_?pc|setreg|cbranch|wait)|.*_store")
NO_ARITHMETIC = re.compile(r"s_(wait|nop|delay|c?branch|clause|barrier|sleep|sendmsg|set_?prio|set_vgpr)")
KINDS = ("load", "store", "ds")
MOST_COUNTED = 10


@dataclass
class Instruction:
    text: str
    unit: str
    reads: set[str]
    writes: set[str]
    masks: set[str]

    def has(self, pattern: str) -> bool:
        return re.search(pattern, self.text) is not None

    def count(self, counter: str) -> int | None:
        found = re.search(rf"{counter}[( ](\w+)", self.text)
        return int(found[1], 0) if found else None


def registers(operand: str) -> set[str]:
    named = {f"s{106 + half}" for half, name in enumerate(("lo", "hi")) if re.search(rf"vcc(_{name})?\b", operand)}
    for file, only, first, last in re.findall(r"\b([sv])(?:(\d+)\b|\[(\d+):(\d+)\])", operand):
        named |= {f"{file}{number}" for number in range(int(only or first), int(only or last) + 1)}
    return named


def parse(line: str) -> Instruction:
    text = line.split(";")[0].strip()
    units = {"vector": r"v_", "smem": r"s_(buffer_)?load", "scalar": r"s_", "ds": r"ds_", "vmem": r"[a-z]+_"}
    parsed = Instruction(
        text, next((unit for unit, it in units.items() if re.match(it, text)), ""), set(), set(), set()
    )
    for half in text.split("::"):
        name, _, rest = half.strip().partition(" ")
        operands = [registers(operand) for operand in rest.split(",")]
        is_silent = parsed.unit == "vmem" and "atomic" in name and "RETURN" not in text
        is_silent |= parsed.unit == "ds" and not re.search("load|rtn|permute|swizzle", name)
        results = 0 if is_silent or WRITES_NOTHING.match(name) else 2 if CARRIES.match(name) else 1
        parsed.writes.update(*operands[:results])
        parsed.reads.update(*operands[results:], *(operands[:1] if re.match(r"s_(addk|mulk|bitset)", name) else []))
        if re.match(r"v_div_fmas|s_cbranch_vcc", name) or name == "v_dual_cndmask_b32" and len(operands) == 3:
            operands.append(registers("vcc"))
            parsed.reads |= operands[-1]
        parsed.masks |= operands[-1] if re.match(r"v_.*(cndmask|_co_ci_|div_fmas)", name) else set()
    return parsed


def scalars(names: set[str]) -> set[str]:
    return {name for name in names if name.startswith("s")}


def pair(name: str) -> str:
    return f"s{int(name[1:]) & ~1}"


def after_writes(facts: Facts, it: Instruction, at_risk: set[str]) -> tuple[Facts, bool]:
    """Follows the SGPRs whose writes are not yet safe to read, and says whether one is read."""
    kept, is_early = set(), False
    for writer, name, (age, *_) in (fact for fact in facts if fact[0] in ("scalar", "vector")):
        is_vcc = name in registers("vcc")
        counter = "sa_sdst" if writer == "scalar" else "va_vcc" if is_vcc else "va_sdst"
        is_read = name in it.reads and (it.unit == "vector" or it.unit == writer)
        is_early |= is_read or it.has(r"s_(swap|set)_?pc")
        stalls = writer == "vector" and it.unit == "scalar" and name in it.reads
        if not (it.count(counter) == 0 or it.unit in ("smem", "vmem") or stalls or name in it.writes):
            kept.add((writer, name, (age,)))
    return frozenset(kept | {(it.unit, name, (0,)) for name in at_risk if it.unit in ("scalar", "vector")}), is_early


def lane_masks(facts: Facts, it: Instruction) -> tuple[Facts, bool]:
    masks = {name for kind, name, _ in facts if kind == "mask"}
    written, is_early = after_writes(facts, it, it.writes & (masks | it.masks))
    ends = it.unit == "vector" and (scalars(it.reads) or it.has(r"\b0x\w+$|\b0x\w+,")) or it.count("sa_sdst") == 0
    return written | {("mask", name, ()) for name in it.masks | (set() if ends else masks - it.writes)}, is_early


def cached_sgprs(facts: Facts, it: Instruction) -> tuple[Facts, bool]:
    cached = {name for kind, name, _ in facts if kind == "cached"}
    cached |= set(map(pair, scalars(it.reads))) if it.unit == "vector" else set()
    written, is_early = after_writes(facts, it, {name for name in scalars(it.writes) if pair(name) in cached})
    if it.unit == "scalar" and not NO_ARITHMETIC.match(it.text):
        aged = ((kind, name, age + (kind == "scalar" and name not in it.writes)) for kind, name, (age,) in written)
        written = frozenset((kind, name, (age,)) for kind, name, age in aged if age < MOST_COUNTED)
    return written | {("cached", name, ()) for name in cached} | (ALL_CACHED if it.has("s_swap") else set()), is_early


ALL_CACHED: Facts = frozenset(("cached", f"s{number}", ()) for number in range(0, 108, 2))


def unread_sources(facts: Facts, it: Instruction) -> tuple[Facts, bool]:
    """A fact is a VGPR that a memory instruction may still read, with how many of each kind have followed that."""
    both = it.count(r"s_wait_\w+cnt_dscnt")
    waits = {kind: it.count(f"s_wait_{kind}cnt") for kind in KINDS}
    if both is not None:
        waits |= {"load" if it.has("loadcnt") else "store": both >> 8, "ds": both & 63}
    own = "ds" if it.unit == "ds" else None if it.unit != "vmem" else "load" if it.writes else "store"
    kept = set()
    for kind, name, later in facts:
        covers = [(waits[kind], later[KINDS.index(kind)]), (it.count("vm_vsrc"), sum(later))]
        covers += [(it.count("s_wait_xcnt"), later[0] + later[1])] if kind != "ds" else []
        if not any(count is not None and count <= younger for count, younger in covers):
            counts = zip(later, KINDS, strict=True)
            kept.add((kind, name, tuple(min(count + (other == own), MOST_COUNTED) for count, other in counts)))
    is_early = any(name in it.writes or it.has(r"s_(swap|set)_?pc") for _, name, _ in facts)
    return frozenset(kept | {(own, name, (0, 0, 0)) for name in it.reads - scalars(it.reads) if own}), is_early


def early_lines(body: list[str], step: Callable[[Facts, Instruction], tuple[Facts, bool]], start: Facts) -> set[int]:
    """The lines that some path reaches too early."""
    code = [parse(line) for line in body]
    labels = {it.text[:-1]: at for at, it in enumerate(code) if it.text.endswith(":")}
    known, pending, early = {0: start}, {0}, set()
    while pending:
        at = min(pending)
        pending.remove(at)
        facts, is_early = step(known[at], code[at]) if code[at].unit else (known[at], False)
        early |= {at} if is_early else set()
        targets = [labels[code[at].text.split()[-1]]] if code[at].has(r"s_c?branch") else []
        goes_on = at + 1 < len(code) and not code[at].has(r"s_branch|s_endpgm|s_set_?pc")
        for target in targets + [at + 1] * goes_on:
            if target not in known or not facts <= known[target]:
                known[target] = known.get(target, frozenset()) | facts
                pending.add(target)
    return early


def is_redundant(body: list[str], at: int, target: str) -> bool:
    """Whether nothing comes too early without the wait in this line. It is false for a wait of any other kind."""
    counters, start = set(re.findall(r"depctr_(\w+)\(", body[at])), frozenset[Fact]()
    if counters == {"vm_vsrc"} and target.endswith(":unchecked"):
        step = unread_sources
    elif counters and counters <= {"sa_sdst", "va_sdst", "va_vcc"} and target.startswith(("gfx11", "gfx120")):
        step = lane_masks if target.startswith("gfx11") else cached_sgprs
        start = start if any("s_endpgm" in line for line in body) else ALL_CACHED
    else:
        return False
    return early_lines([*body[:at], "", *body[at + 1 :]], step, start) <= early_lines(body, step, start)
