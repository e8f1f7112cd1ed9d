from gec_study import Comparison
from gec_study.cluster.cluster import Cluster, Resources
from gec_study.runner.scheduler import Scheduler
from gec_study.search.jobs import ComparisonQueue
from gec_study.steps.store import Store


class ThreeWorkers(Cluster):
    slots = 3


def test_fine_tuning_waits_for_its_model_but_not_for_that_models_score(minute, tmp_path):
    store, start = Store(tmp_path / "steps"), minute.corrector(1)
    tuned = start.fine_tune(minute.train, minute.fine_tuning)
    study = Comparison("c", {"tuned": lambda seed: minute.score(tuned)}, seeds=1)
    for step in start.dependencies():
        store.build(step)

    def released():
        queue, cluster = ComparisonQueue(study, store), ThreeWorkers(Resources(device="cpu"))
        scheduler = Scheduler(queue, cluster, tmp_path, lambda _: None)
        scheduler.tick()
        return [request.steps for request in map(scheduler.release, "abc") if request]

    assert released() == [[start]]
    store.build(start)
    before, own = released()
    assert before == [minute.score(start).output]
    assert own[0] == tuned
    for step in own:
        store.build(step)
    assert released() == [before]
