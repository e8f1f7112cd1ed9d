"""Peak memory of generation and of training, for a pseudo corpus and for one ten times its size.

Each figure is a fresh process's peak resident memory. The model is tiny, so that as little as
possible hides the corpus's share. Training's corpus is the generated one, repeated: it makes 20
updates and then loads the rest of an epoch's batches.
"""

import argparse
import itertools
import multiprocessing
import re
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from gec_study import BackTranslate, Dataset, SeedCorpus, presets
from gec_study.corpora.lines import write_lines
from gec_study.steps.store import Store

SETUP = presets.koyama("practice")


def generate(store: Store, corpus: BackTranslate) -> None:
    store.build(corpus)


def train(store: Store, corpus: BackTranslate, repeats: int) -> None:
    import torch

    from gec_study.training.loop import Trainer
    from gec_study.training.token_pairs import TokenPairs

    cpu, pieces = torch.device("cpu"), store.manifest(corpus.vocabulary)["facts"]["pieces"]
    trainer = Trainer(
        SETUP.model.build(pieces, dropout=0.0),
        TokenPairs([store.path(corpus)] * repeats),
        TokenPairs([store.path(corpus.shards()[0])]),
        recipe=SETUP.recipe.but(batch_tokens=4096),
        objective=corpus.model.objective,
        seed=1,
        folder=store.root,
        device=cpu,
    )
    for number, indices in enumerate(trainer.batches.epoch(seed=1, number=0)):
        trainer.batches.load(indices, cpu)
        if number < 20:
            trainer.update([indices])


def peak_after(work: Callable[..., None], *arguments: Any) -> float:
    work(*arguments)
    # Not getrusage: its peak is inherited from the parent process.
    status = Path("/proc/self/status").read_text(encoding="ascii")
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024


def peak(work: Callable[..., None], *arguments: Any) -> float:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(peak_after, (work, *arguments))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sentences", type=int, default=4000, help="of the smaller corpus")
    parser.add_argument("--repeats", type=int, default=45, help="of the corpus, for training")
    options = parser.parse_args()
    sizes = (options.sentences, 10 * options.sentences)
    with TemporaryDirectory() as folder:
        store, text = Store(Path(folder) / "steps"), Path(folder) / "clean.txt"
        pairs = itertools.product(SETUP.clean.data.load().sources, repeat=2)
        write_lines(text, (" ".join(pair) for pair in itertools.islice(pairs, sizes[1])))
        first = SETUP.pseudo("CNN", seed=1, noise=4.0).but(beam=1, shard_size=sizes[0])
        store.build(first.model)
        corpora = [first.but(clean=SeedCorpus(Dataset(text, text), size)) for size in sizes]
        generation = [peak(generate, store, corpus) for corpus in corpora]
        training = [peak(train, store, corpus, options.repeats) for corpus in corpora]
    for name, (small, large), times in (
        ("generation", generation, 1),
        ("training", training, options.repeats),
    ):
        print(
            f"{name}: {sizes[0] * times:,} pairs {small:.0f} MiB, {sizes[1] * times:,} pairs "
            f"{large:.0f} MiB, ratio {large / small:.2f}"
        )


if __name__ == "__main__":
    main()
