"""Who publishes each corpus, on what terms, and how to get it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Download:
    """One address. An archive's `inner` folder, or a plain file, becomes the release's folder."""

    url: str
    sha256: str | None = None


@dataclass(frozen=True)
class Release:
    """Lives in `folder` under the data folder. Without a download, `ask` says how to get it."""

    folder: str
    credit: str
    terms: str
    download: Download | None = None
    ask: str = ""


_BEA = "https://www.cl.cam.ac.uk/research/nl/bea2019st"
_NUS = "https://www.comp.nus.edu.sg/~nlp"
_ON_REQUEST = f"It is given only on request: apply through {_BEA}/"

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
    ask="Take it from Data.zip at https://github.com/zhaoyyoo/NLPCC2018_GEC",
)
NLPCC_CHARACTERS = Release(
    "nlpcc2018",
    "Zhao et al. 2018; character gold by Zhang et al. 2022",
    "research; see the publisher's terms",
    ask="Take the character-level NLPCC-2018 gold from https://github.com/HillZhang1999/MuCGEC",
)
MUCGEC = Release(
    "mucgec",
    "Zhang et al. 2022",
    "research; see the publisher's terms",
    ask="Take it from https://github.com/HillZhang1999/MuCGEC",
)
WIKIPEDIA = Release(
    "wikipedia",
    "Wikipedia's contributors",
    "CC BY-SA",
    ask="Take WikiExtractor output or a CirrusSearch dump, from https://dumps.wikimedia.org",
)
