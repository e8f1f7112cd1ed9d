"""The settings, data and code in which two runs differ."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from gec_study.lineage.origin import RunOrigin, in_short, is_data, versions_in
from gec_study.reports.exhibits import Row, Table
from gec_study.steps.variants import INPUTS

KINDS = ("settings", "data", "code")
# A setting that was added in a later release is stored only where it is not at its default.
DEFAULT = "(default)"


class RunDifference(NamedTuple):
    kind: str
    name: str
    a: str
    b: str


def run_differences(a: list[RunOrigin], b: list[RunOrigin]) -> list[RunDifference] | None:
    """Each side has a run for each seed. None if the settings of one are not known."""
    if not (a[0].settings and b[0].settings):
        return None
    seeds = [[run.record.get("seed") for run in side] for side in (a, b)]
    found = [
        each
        for each in _between(a[0].settings, b[0].settings, "")
        if not (each.name.endswith("seed") and [each.a, each.b] == [str(own[0]) for own in seeds])
    ]
    if seeds[0] != seeds[1] and None not in (*seeds[0], *seeds[1]):
        found.append(RunDifference("settings", "seeds", *map(in_short, seeds)))
    ours, theirs = _environment(a[0]), _environment(b[0])
    differing = (key for key in ours if theirs.get(key, ours[key]) != ours[key])
    found += [RunDifference(*key, ours[key], theirs[key]) for key in differing]
    return sorted(found, key=lambda each: KINDS.index(each.kind))


def as_table(found: list[RunDifference] | None, a: str, b: str) -> Table | str:
    if found is None:
        return f"This home lacks the settings of {a} or of {b}, so they are not compared."
    if not found:
        return f"{a} and {b} have the same settings, data and code."
    rows: list[Row] = [{"kind": d.kind, "name": d.name, "A": d.a, "B": d.b} for d in found]
    return Table("run-differences", f"What differs between {a} (A) and {b} (B)", rows)


def _between(a: Any, b: Any, name: str) -> Iterator[RunDifference]:
    """Objects of different kinds are one difference."""
    if a == b:
        return
    if is_data(a) or is_data(b):
        if not (is_data(a) and is_data(b) and a["hash"] == b["hash"]):
            yield RunDifference("data", name, in_short(a), in_short(b))
    elif isinstance(a, dict) and isinstance(b, dict) and a.get("kind") == b.get("kind"):
        for key in a | b:
            if key != "built_on":  # the keys of steps that follow from other settings
                inner = f"{name}.{key}" if name else key
                yield from _between(a.get(key, DEFAULT), b.get(key, DEFAULT), inner)
    elif isinstance(a, list) and isinstance(b, list) and len(a) == len(b):
        for index, pair in enumerate(zip(a, b, strict=True)):
            yield from _between(pair[0], pair[1], f"{name}.{index}")
    else:
        yield RunDifference(
            "code" if name.endswith(".code") else "settings", name, in_short(a), in_short(b)
        )


def _environment(run: RunOrigin) -> dict[tuple[str, str], str]:
    """The user's commit, the versions, and each file or variable that the user's code read."""
    manifests = list(run.manifests(run.record.get("step", "")).values())
    found = {("code", name): version for name, version in versions_in(manifests).items()}
    found |= {("code", "your commit"): run.commit} if run.commit else {}
    for kind, name, content in (
        row for m in manifests for row in m.get(INPUTS, {}).get("read", ())
    ):
        is_code = kind == "program" or name.endswith(".py")
        found["code" if is_code else "data", f"{kind} {name}"] = in_short(content)
    return found
