"""How a system's output is searched for."""

from dataclasses import asdict, dataclass

from gec_study.settings import Settings


@dataclass(frozen=True)
class SearchSettings(Settings):
    """`Decode` describes them."""

    beam: int = 5
    threshold: float = 0.0
    passes: int = 1
    length_penalty: float = 1.0
    n_best: int = 1
    iterations: int = 10
    edit_bias: float = 0.0
    min_error_probability: float = 0.0

    @property
    def tuning(self) -> dict[str, float]:
        """Those beyond the beam that are not at their defaults."""
        given = asdict(self).items()
        return {n: value for n, value in given if n != "beam" and value != getattr(type(self), n)}


@dataclass(frozen=True)
class Sampling(Settings):
    """Draws each token from the model's distribution, or from its `top_k` likeliest tokens."""

    top_k: int | None = None
    temperature: float = 1.0

    def __post_init__(self) -> None:
        if self.top_k is not None:
            self._expect_whole("top_k")
        self._expect_within("temperature", "(0, inf)")

    @property
    def label(self) -> str:
        how = "sampling" if self.top_k is None else f"top-{self.top_k} sampling"
        return how + f" at temperature {self.temperature:g}" * (self.temperature != 1)
