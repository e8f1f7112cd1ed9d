"""Checks every figure of a bundle that its outputs can prove. It runs none of the bundle's code."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from gec_study.bundles import report
from gec_study.bundles.container import Bundle
from gec_study.bundles.contents import Contents, key_of, read_contents, results_in
from gec_study.bundles.rescoring import Rescoring, Unchecked, with_scores
from gec_study.bundles.text_differences import PICTURE, text_differences
from gec_study.errors import GecStudyError
from gec_study.scoring.scores import Scores
from gec_study.study.keys import from_key, to_key
from gec_study.study.results import Result, StudyResults, SystemResults


@dataclass
class Verification:
    """`study` has the scores that were found here, in place of the stated ones."""

    contents: Contents
    study: StudyResults
    differences: list[str] = field(default_factory=list)
    # By the reason, what was not checked.
    unchecked: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    # By `key_of` each result that was scored again.
    scores: dict[str, Scores] = field(default_factory=dict)
    # The files of the report that were made again, and those that agree with the bundle's.
    files: dict[str, bytes] = field(default_factory=dict)
    agreeing: list[str] = field(default_factory=list)
    # Whether the report has asked for the sentences of a score that could not be made here.
    lacks_sentences: bool = False


def verify(bundle: Bundle, own_gold: Sequence[Sequence[Path]]) -> Verification:
    try:
        found = _verify_scores(bundle, own_gold)
        _verify_report(bundle, found)
    except (
        LookupError,
        ValueError,
        TypeError,
        ArithmeticError,
        AttributeError,
        StopIteration,
    ) as error:
        raise GecStudyError(
            f"{bundle.path} holds no study that gec-study could have written ({error!r:.200})."
        ) from None
    return found


def _verify_scores(bundle: Bundle, own_gold: Sequence[Sequence[Path]]) -> Verification:
    contents = read_contents(bundle)

    def scores_of(result: Result) -> Scores:
        if key_of(result) not in found.scores:
            found.lacks_sentences = True
            raise GecStudyError(f"{result.basis.gold} could not be scored here.")
        return found.scores[key_of(result)]

    found = Verification(contents, contents.results(scores_of), list(bundle.hash_faults()))
    rescoring = Rescoring(bundle, contents, own_gold)
    for system, result in results_in(found.study):
        seed = "" if result.seed is None else f", seed {result.seed}"
        name = f"{system.name}{seed}, on {result.folder}"
        _check_place(system, result)
        try:
            scores = found.scores[key_of(result)] = rescoring.scores(result)
            found.differences += [
                f"{name}: {each}" for each in rescoring.differences(result, scores)
            ]
        except Unchecked as reason:
            found.unchecked[str(reason)].append(name)
        except GecStudyError as fault:
            found.differences.append(f"{name}: {fault}")

    def checked(result: Result) -> Result:
        return (
            with_scores(result, found.scores[key])
            if (key := key_of(result)) in found.scores
            else result
        )

    systems = [
        replace(system, results={s: list(map(checked, each)) for s, each in system.results.items()})
        for system in found.study.systems
    ]
    found.study = replace(found.study, systems=systems)
    return found


def _check_place(system: SystemResults, result: Result) -> None:
    """A set's name becomes a folder of artifacts when the bundle is imported."""
    parts = result.folder.split("/")
    plain = all(part not in ("", ".", "..") and to_key(from_key(part)) == part for part in parts)
    if not plain or result not in system.results.get(result.folder, ()):
        raise GecStudyError(f"The bundle is refused: it has scores under {result.folder!r:.80}.")


def _verify_report(bundle: Bundle, found: Verification) -> None:
    stated = sorted(name for name in bundle.names if name.startswith(report.FOLDER))
    found.files = report.report_files(found.study)
    same_tools = found.contents.versions == report.drawing_versions()
    for name in sorted({*stated, *found.files}):
        needs_all = name not in found.files or name in (report.PAGE, report.VERDICT)
        if found.lacks_sentences and needs_all:
            found.unchecked["they rest on scores that could not be made here"].append(name)
            continue
        if name not in found.files or name not in stated:
            what = "is missing" if name in found.files else "does not follow from the study"
            found.differences.append(f"{name} {what}")
            continue
        given, right = bundle.read(name), found.files[name]
        faults, redrawn = [], given != right
        if not name.endswith(".png"):
            texts = given.decode(errors="replace"), right.decode()
            faults = list(text_differences(name, *texts))
            redrawn = PICTURE.findall(texts[0]) != PICTURE.findall(texts[1])
        if redrawn and same_tools:
            faults.append(f"{name} shows another picture than its scores give")
        elif redrawn:
            drawn = ", ".join(f"{n} {version}" for n, version in found.contents.versions.items())
            found.unchecked[f"its pictures were drawn with other versions: {drawn}"].append(name)
        found.differences += faults
        found.agreeing += [name] * (not faults and not redrawn)
