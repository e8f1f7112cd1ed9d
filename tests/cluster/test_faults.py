"""Kills, Ctrl-C and a full disk. GEC_STUDY_KILLS=20 makes the first test the full one."""

import errno
import os
import re
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from random import Random

import psutil
import pytest

from tests import needs

from . import grid_study as grid

pytestmark = pytest.mark.cluster

KILLS = int(os.environ.get("GEC_STUDY_KILLS", 4))
SEED = int(os.environ.get("GEC_STUDY_KILL_SEED", 1))
PACED = {"GRID_PAUSE": "0.05"}


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    return grid.undisturbed(tmp_path_factory.getbasetemp())


def workers(driver):
    """Those that are building a step."""
    found = []
    for child in driver.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if re.match(r"ray::\w+\.train", " ".join(child.cmdline())):
                found.append(child)
    return found


def assert_gone(family):
    left = psutil.wait_procs(family, timeout=90)[1]
    assert [process for process in left if process.status() != psutil.STATUS_ZOMBIE] == []


def kill_a_worker(driver, log, random):
    def tried():
        with suppress(psutil.NoSuchProcess, IndexError):
            random.choice(workers(driver)).kill()
            return True

    grid.wait_until(tried, driver, log)


@pytest.mark.long
def test_sigkill_at_random_moments_changes_nothing(undisturbed, tmp_path):
    """One falls as the databases are made, one as the report is, and the rest in between."""
    home, log, random = tmp_path / "home", tmp_path / "log", Random(SEED)
    # The last trial is held up, so that there is always a study left to kill.
    (gate := tmp_path / str(grid.RATIOS[-1])).touch()
    reachable = grid.points_logged(undisturbed[0]) * len(grid.RATIOS) // (len(grid.RATIOS) + 1)
    moments = sorted(random.sample(range(1, reachable), KILLS - 2))
    victims = [victim for _ in moments for victim in random.sample(["driver", "worker"], 2)]
    orphans = []
    with ExitStack() as stack:

        def start():
            return stack.enter_context(grid.driver(home, log, GRID_GATES=str(tmp_path), **PACED))

        def kill(driver):
            with suppress(psutil.NoSuchProcess):
                orphans.extend(driver.children(recursive=True))
                driver.kill()
            assert driver.wait() in (-signal.SIGKILL, 0), log.read_text()
            return start()

        driver = start()
        grid.wait_until((home / "optuna.db").exists, driver, log)
        time.sleep(random.uniform(0, 4))
        driver = kill(driver)
        for moment, victim in zip(moments, victims, strict=False):
            grid.wait_until(lambda m=moment: grid.points_logged(home) >= m, driver, log)
            time.sleep(random.uniform(0, 0.3))
            print(f"killing a {victim} at point {grid.points_logged(home)}")
            if victim == "worker":
                kill_a_worker(driver, log, Random(moment))
            else:
                driver = kill(driver)
        gate.unlink()
        grid.wait_until(lambda: log.read_text().count(" (mask_ratio=") >= 6, driver, log)
        time.sleep(random.uniform(0, 3))
        assert kill(driver).wait(grid.PATIENCE) == 0, log.read_text()
    assert grid.outcome(home) == undisturbed[1]
    assert_gone(orphans)


@pytest.fixture
def small_disk(tmp_path):
    """A file system that only commands under the prefix see, and the way to it from here."""
    folder = tmp_path / "disk"
    folder.mkdir()
    script = 'mount -t tmpfs -o size=32m none "$0" && echo mounted && read line'
    command = ["unshare", "--mount", "sh", "-c", script, str(folder)]
    needs.programs("unshare")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("needs the right to mount a file system")
        prefix = ["nsenter", f"--target={holder.pid}", "--mount"]
        yield prefix, folder, Path(f"/proc/{holder.pid}/root{folder}")


def fill(path):
    with path.open("ab", buffering=0) as ballast, pytest.raises(OSError) as refusal:
        while True:
            ballast.write(bytes(2**16))
    assert refusal.value.errno == errno.ENOSPC


@pytest.mark.long
def test_ctrl_c_and_then_a_full_disk_damage_nothing(undisturbed, small_disk, tmp_path):
    prefix, disk, seen = small_disk
    home, log, total = disk / "home", tmp_path / "log", grid.points_logged(undisturbed[0])

    with grid.driver(home, log, prefix, **PACED) as driver:
        grid.wait_until(lambda: grid.points_logged(seen / "home") > total / 4, driver, log)
        family = driver.children(recursive=True)
        os.killpg(driver.pid, signal.SIGINT)
        assert driver.wait(grid.PATIENCE) == 130, log.read_text()
    assert "Run the same command to continue" in log.read_text()
    assert "Traceback" not in log.read_text()
    assert_gone(family)
    runs = grid.runs_of(shutil.copytree(seen / "home", tmp_path / "stopped"))[1]
    assert runs["study"].info.status == "KILLED"
    assert "RUNNING" not in {run.info.status for run in runs.values()}

    # Once in the middle of training, and once from the start.
    for moment in (total / 2, 0):
        with grid.driver(home, log, prefix, **PACED) as driver:
            grid.wait_until(lambda m=moment: grid.points_logged(seen / "home") > m, driver, log)
            deadline = time.monotonic() + grid.PATIENCE
            while driver.poll() is None and time.monotonic() < deadline:
                fill(seen / "ballast")
                time.sleep(0.05)
            assert driver.poll() == 1, log.read_text()
        assert "error: The disk is full on node" in log.read_text()
        assert "Traceback" not in log.read_text()

    (seen / "ballast").unlink()
    grid.finish(home, log, prefix)
    # Copied out, so this also opens a moved home.
    assert grid.outcome(shutil.copytree(seen / "home", tmp_path / "copy")) == undisturbed[1]
