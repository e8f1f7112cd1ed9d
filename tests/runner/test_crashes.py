import pytest

from gec_study.runner import crashes
from gec_study.runner.worker import BuildRequest
from gec_study.steps.store import Store
from gec_study.training.curves import append_point, forget_after


@pytest.mark.parametrize(
    ("updates", "lost_nodes", "fatal"),
    [
        ([5, 5, 5, 5], [0] * 4, 3),
        ([9, 5, 7, 9], [0] * 4, 3),  # it never gets past where it first died
        ([5, 5, 5, 6, 6, 6, 6], [0] * 7, 6),
        ([5] * 7, [0, 0, 0, 1, 1, 1, 1], 6),
    ],
)
def test_work_is_given_up_at_its_fourth_death_in_one_place(
    updates, lost_nodes, fatal, minute, tmp_path, monkeypatch
):
    monkeypatch.setattr(crashes, "_lost_nodes", iter(lost_nodes).__next__)
    request, count = (
        BuildRequest([minute.corrector(1)], Store(tmp_path), "cpu", 1),
        crashes.CrashCounter(),
    )
    (folder := request.store.partial_path(request.steps[0])).mkdir()
    failures = []
    for update in updates:
        forget_after(folder, 0)
        append_point(folder, update, {})
        failures.append(count.failure(request))
    assert [number for number, failure in enumerate(failures) if failure] == [fatal]
