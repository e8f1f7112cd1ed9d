"""`gec-study data list` and `gec-study data get`."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from gec_study.errors import GecStudyError

if TYPE_CHECKING:
    pass

from gec_study.cli.commands.data.common import print_columns


def list_sets() -> None:
    """Show the named sets: which are present, their size and their terms."""
    from gec_study.corpora.dataset import Dataset
    from gec_study.corpora.named.catalogue import NAMED_SETS, data_folder
    from gec_study.corpora.origins import bytes_on_disk

    rows = [("name", "role", "metric", "status", "size", "terms")]
    for name, entry in NAMED_SETS.items():
        dataset = Dataset(name)
        status = "synthetic" if dataset.synthetic else "missing" if dataset.missing() else "present"
        size = f"{bytes_on_disk(dataset.origin) / 1e6:.1f} MB" if status == "present" else "-"
        metric = entry.metric + ("" if entry.official else "*")
        terms = entry.release.terms if entry.release else " + ".join(entry.joins) or "generated"
        rows.append(
            (name, entry.role, "-" if entry.role == "seed" else metric, status, size, terms)
        )
    print_columns(rows)
    print("\n* Not the set's official score. Over characters, --metric cherrant is the usual one.")
    print(f"Data folder (GEC_STUDY_DATA): {data_folder()}")


def get(
    name: Annotated[str, Argument(help="A name from `gec-study data list`.")],
    copy: Annotated[
        str | None, Option("--from", help="A mirror's address, or an archive that you have.")
    ] = None,
) -> None:
    """Show a set's terms, then download, check and unpack it."""
    from gec_study.corpora.dataset import Dataset
    from gec_study.corpora.named.catalogue import data_folder, named_set
    from gec_study.corpora.named.download import install

    parts = named_set(name).joins or (name,)
    if copy and (len(parts) > 1 or named_set(name).role == "seed"):
        raise GecStudyError(f"{name} does not come in one archive. Leave out --from.")
    for part in parts:
        release = named_set(part).release
        if release is None or not Dataset(part).missing():
            print(f"{part} is already here.")
        elif release.download or copy:
            print(f"{part}: by {release.credit}.\nTerms: {release.terms}.", flush=True)
            digest = install(release, copy, progress=True)
            known = release.download and release.download.sha256
            print(f"SHA-256 {digest} ({'as expected' if known else 'none is known to compare'})")
            print(f"{part} is in {data_folder() / release.folder}")
    if missing := Dataset(name).missing():
        raise GecStudyError("\n".join(missing))
