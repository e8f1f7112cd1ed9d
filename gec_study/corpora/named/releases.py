"""Who publishes each corpus, on what terms, and how to get it."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Download:
    """An archive, or the one file that the release consists of."""

    url: str
    sha256: str | None = None
    archive: bool = True


@dataclass(frozen=True)
class Release:
    """Lives in `folder` under the data folder. Without a download, `ask` says how to get it.

    `other_names` pairs a file's name here with one that it has in an archive, in any folder.
    """

    folder: str
    credit: str
    terms: str
    download: Download | None = None
    ask: str = ""
    other_names: tuple[tuple[str, str], ...] = ()

    def find(self, file: str, folder: Path) -> Path | None:
        """The file nearest to the top of `folder`, under any of its names."""
        names = [file, *(other for own, other in self.other_names if own == file)]
        found = (path for name in names for path in sorted(folder.rglob(name)))
        return min(found, key=lambda path: len(path.parts), default=None)


_BEA = "https://www.cl.cam.ac.uk/research/nl/bea2019st"
_NUS = "https://www.comp.nus.edu.sg/~nlp"
_MUCGEC = "https://raw.githubusercontent.com/HillZhang1999/MuCGEC"
_ON_REQUEST = f"It is given only on request: apply through {_BEA}/ and put that file there"

WI_LOCNESS = Release(
    "wi+locness",
    "Bryant et al. 2019; Yannakoudakis et al. 2018; Granger 1998",
    "non-commercial research only; not to be passed on",
    Download(
        f"{_BEA}/data/wi+locness_v2.1.bea19.tar.gz",
        "d5cbf68cda3da0c3af69dd672614d07287bfe996b87da0c75051d5349d76c666",
    ),
)
FCE = Release(
    "fce",
    "Yannakoudakis et al. 2011",
    "non-commercial research only; licence in the archive",
    Download(
        f"{_BEA}/data/fce_v2.1.bea19.tar.gz",
        "c574c1cdba6d3ab5a87280f180133cdcf0609848f5dc87cfa2c3f4b0c07ec67e",
    ),
)
NUCLE = Release("nucle", "Dahlmeier et al. 2013", "signed licence; on request", ask=_ON_REQUEST)
LANG8 = Release(
    "lang8",
    "Mizumoto et al. 2011; Tajiri et al. 2012",
    "research only; on request",
    ask=_ON_REQUEST,
)
CONLL_2013 = Release(
    "release2.3.1",
    "Ng et al. 2013",
    "research; see the publisher's terms",
    Download(f"{_NUS}/conll13st/release2.3.1.tar.gz"),
)
CONLL_2014 = Release(
    "conll14st-test-data",
    "Ng et al. 2014",
    "research; see the publisher's terms",
    Download(f"{_NUS}/conll14st/conll14st-test-data.tar.gz"),
)
JFLEG = Release(
    "jfleg",
    "Napoles et al. 2017",
    "CC BY-NC-SA 4.0",
    Download(
        "https://github.com/keisks/jfleg/archive/ee06ff806a208aba815ac45313f4e750a48330a5.tar.gz"
    ),
)
NLPCC = Release(
    "nlpcc2018",
    "Zhao et al. 2018",
    "research; see the publisher's terms",
    Download(
        "https://github.com/zhaoyyoo/NLPCC2018_GEC/raw/"
        "6cd5ecad110f6739cb48fe94a6bd0e3e04fc4a39/Data.zip"
    ),
    # The shared task's own site had data.train, and this archive has Data/training/train.txt.
    other_names=(("data.train", "train.txt"),),
)
NLPCC_CHARACTERS = Release(
    "nlpcc2018",
    "Zhao et al. 2018; character gold by Zhang et al. 2022",
    "research; see the publisher's terms",
    Download(
        f"{_MUCGEC}/bf0d9c007836812a55767f0a01cb80763b34d605"
        "/scorers/ChERRANT/samples/nlpcc2018_official.ref.m2.char",
        "8c7f4139c7a4c53b1bbf8790efc9ce3198e879c2324a69acab54f74c8c713b5b",
        archive=False,
    ),
)
MUCGEC = Release(
    "mucgec",
    "Zhang et al. 2022",
    "its repository is under Apache-2.0",
    Download(
        f"{_MUCGEC}/d347a227c7e7b8fc203769ff8f485de4d4832dd4/data/MuCGEC/MuCGEC_dev.txt",
        "edbe29627aa8c61b1196b0b8c85898560dd2218d5031857921e9b621e5241e18",
        archive=False,
    ),
)
WIKIPEDIA = Release(
    "wikipedia",
    "Wikipedia's contributors",
    "CC BY-SA",
    ask="Put WikiExtractor output or a CirrusSearch dump (https://dumps.wikimedia.org) in it",
)
