import pytest

from gec_study import Dataset
from gec_study.corpora.edits import apply_edits


def mending(data, operations):
    """Makes the gold edits of these operations, and a wrong edit of each other operation."""
    lines = []
    for sentence in data.load().sentences:
        edits = [edit for edit in sentence.annotations[0] if edit.type[0] in operations]
        tokens = apply_edits(sentence.source.split(), edits)[0].split()
        if not sentence.annotations[0]:
            tokens[2:2] = [] if "M" in operations else ["um"]
            tokens[0] = tokens[0] if "R" in operations else "Er"
        lines.append(" ".join(tokens))
    return lines


@pytest.fixture(scope="session")
def specialists():
    """Two systems that never agree. One is right when it inserts, the other when it replaces."""
    sets = Dataset("practice-dev", metric="plain"), Dataset("practice-test", metric="plain")
    return {data: {"inserts": mending(data, "M"), "replaces": mending(data, "RU")} for data in sets}
