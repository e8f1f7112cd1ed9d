"""The two papers' own figures, and when they may stand beside ours."""

from dataclasses import dataclass

from gec_study.study.results import Basis, StudyResults

CAO, KOYAMA = "Cao et al. 2023", "Koyama et al. 2021"
# A set and its metric. NLPCC's figures are over words, so its character edition has none.
CONLL, NLPCC = ("conll-2014", "m2"), ("nlpcc2018-test-words", "m2")
JFLEG, BEA = ("jfleg-test", "gleu"), ("bea-test", "errant")


@dataclass(frozen=True)
class Published:
    """Precision, recall and F0.5, or GLEU alone, out of 100 and with the paper's own digits."""

    paper: str
    name: str
    figures: dict[tuple[str, str], str]
    ensemble: bool = False

    def beside(self, basis: Basis) -> list[str]:
        usable = basis.says("unit:word") and not basis.says("unofficial")
        return self.figures.get((basis.gold, basis.metric), "").split() if usable else []


def _koyama(name: str, single: str, ensemble: str) -> list[Published]:
    return [
        Published(KOYAMA, name, dict(zip((CONLL, JFLEG, BEA), row.split("|"), strict=True)), joint)
        for row, joint in ((single, False), (ensemble, True))
    ]


# fmt: off
PUBLISHED = [
    # Tables 1 and 2
    Published(CAO, "Transformer", {CONLL: "65.26 27.19 50.98", NLPCC: "36.91 15.57 28.97"}),
    Published(CAO, "joint AR+NAR", {CONLL: "65.10 32.29 54.11", NLPCC: "41.90 15.24 31.04"}),
    # Table 2
    *_koyama("none",
             "58.5 31.3 49.8 | 53.0 | 52.6 42.8 50.2", "65.8 31.5 54.0 | 53.7 | 61.4 42.8 56.5"),
    *_koyama("Transformer",
             "65.0 37.6 56.7 | 57.7 | 61.1 49.8 58.4", "68.6 37.7 59.0 | 58.3 | 66.5 50.7 62.6"),
    *_koyama("CNN",
             "64.0 37.4 56.0 | 57.8 | 61.9 50.7 59.3", "68.1 37.4 58.5 | 58.4 | 67.5 51.0 63.4"),
    *_koyama("LSTM",
             "64.7 36.2 55.9 | 57.0 | 61.3 49.5 58.5", "68.8 36.4 58.4 | 57.4 | 67.1 49.9 62.8"),
    *_koyama("Transformer & CNN",
             "65.2 38.7 57.3 | 57.9 | 63.1 51.1 60.2", "69.1 39.1 59.9 | 58.5 | 67.6 51.1 63.5"),
    *_koyama("Transformer & Transformer",
             "65.5 37.9 57.2 | 57.5 | 63.0 51.0 60.2", "68.3 38.0 58.9 | 58.0 | 67.0 50.7 63.0"),
    *_koyama("CNN & CNN",
             "65.6 38.2 57.3 | 57.9 | 61.9 51.4 59.5", "69.1 38.7 59.8 | 58.6 | 67.1 51.6 63.3"),
]
# fmt: on


def published_for(study: StudyResults, ensemble: bool) -> list[Published]:
    """The figures of each paper whose method the study uses."""
    uses = {
        CAO: any(axis.name == "mask_ratio" for axis in study.axes),
        KOYAMA: any(system.pseudo for system in study.systems),
    }
    return [each for each in PUBLISHED if uses[each.paper] and each.ensemble == ensemble]
