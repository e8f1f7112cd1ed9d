"""The lab's cluster file, started by `ray up` over SSH on a private host."""

import getpass
import shutil
import sys
from pathlib import Path

import pytest
import yaml

from gec_study.home.home import Home
from tests import needs
from tests.cluster import trainer_study

pytestmark = pytest.mark.cluster

ROOT = Path(__file__).parents[2]
SSHD = "/usr/sbin/sshd"


def start_sshd(host):
    keys = host.home / ".ssh"
    keys.mkdir()
    for name in ("host", "gec-study"):
        host.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", keys / name)
    variables = " ".join(f'"{name}={value}"' for name, value in host.variables.items())
    (keys / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1\nHostKey {keys}/host\nAuthorizedKeysFile {keys}/gec-study.pub\n"
        f"PasswordAuthentication no\nStrictModes no\nPidFile none\nSetEnv {variables}\n"
    )
    # sshd wants /run/sshd. The mount is the private host's alone.
    host.run("sh", "-c", "mount -t tmpfs tmpfs /run && mkdir /run/sshd")
    host.start(SSHD, "-D", "-e", "-f", keys / "sshd_config").until_it_says("listening")
    # `ray up` edits ~/.bashrc, so a session must not get the real one.
    ssh = ["ssh", "-q", "-i", keys / "gec-study", "-o", "StrictHostKeyChecking=no"]
    assert host.run(*ssh, "-o", "UserKnownHostsFile=/dev/null", "127.0.0.1", "echo ~") == (
        f"{host.home}\n"
    )
    return keys / "gec-study"


@pytest.fixture(scope="module")
def lab(host):
    """The shipped file, with only what its header asks a user to change."""
    needs.programs(str(SSHD), "rsync")
    key = start_sshd(host)
    (host.home / "shared/gec-study").mkdir(parents=True)
    (host.home / "shared/gec-study/.venv").symlink_to(sys.prefix)
    text = (ROOT / "clusters/lab.yaml").read_text().replace("/shared/", f"{host.home}/shared/")
    config = yaml.safe_load(text)
    config["provider"] |= {"head_ip": "127.0.0.1", "worker_ips": []}
    config["auth"] = {"ssh_user": getpass.getuser(), "ssh_private_key": str(key)}
    # Ray keeps SSH connections under this name in /tmp, where another test run would find them.
    config["cluster_name"] = host.home.name
    path = host.home / "my lab.yaml"
    path.write_text(yaml.safe_dump(config))
    host.run("ray", "up", "--yes", path)
    return path


def submit(host, lab, study, arguments, **options):
    variables = [f"BIN={Path(sys.executable).parent}", f"CLUSTER={lab}", f"STUDY={study}"]
    command = ["make", "--old-file=setup", "submit", *variables, f"ARGS={arguments}"]
    return host.run(*command, cwd=ROOT, **options)


def submit_job(host, study, *arguments, **options):
    folder = host.home / "job"
    folder.mkdir(exist_ok=True)
    shutil.copy(study, folder)
    job = ["ray", "job", "submit", "--address", "http://127.0.0.1:8265", "--working-dir", folder]
    return host.run(*job, "--", "python", study.name, *arguments, **options)


def test_ray_submit_finishes_a_shipped_study(host, lab, statuses):
    printed = submit(host, lab, "studies/mask_ratio_and_kl.py", "--trials 1")
    assert "joined the cluster at 127.0.0.1:6379" in printed
    found = statuses("mask-ratio-and-kl-practice", host.home / "shared/study-home")
    assert {"study", "trial 0", "baseline"} <= found.keys()
    assert set(found.values()) == {"FINISHED"}


def test_a_dropped_submission_stops_cleanly_and_a_job_finishes_it(host, lab, tiny_study, statuses):
    hold, home = host.home / "hold", host.home / "results"
    hold.mkdir()
    options = ["--trials", "1", "--home", home]
    laptop = host.start("ray", "submit", lab, tiny_study, "--", *options, apart=True)
    laptop.until(lambda: any(hold.iterdir()) and "trial 0" in statuses("tiny-practice", home))
    laptop.kill()
    # The driver holds this lock until it ends.
    host.run("flock", Home.at(home).study_folder("tiny-practice") / "driver.lock", "true")
    assert statuses("tiny-practice", home) == {"study": "KILLED", "trial 0": "KILLED"}
    shutil.rmtree(hold)

    printed = submit_job(host, tiny_study, "--trials", "1", "--home", "results")
    assert "joined the cluster" in printed
    assert f"its home is {home}" in printed
    assert statuses("tiny-practice", home) == {"study": "FINISHED", "trial 0": "FINISHED"}


@pytest.mark.long
def test_a_study_whose_trials_fail_fails_its_submission(host, lab, tiny_study):
    printed = submit(host, lab, tiny_study, "--preset broken --trials 1", succeeds=False)
    assert "error: The study has no answer" in printed
    # The failure is on record, so the job gets that far without training.
    printed = submit_job(host, tiny_study, "--preset", "broken", "--trials", "1", succeeds=False)
    assert "error: The study has no answer" in printed


@pytest.mark.long
def test_a_job_tunes_a_script_from_its_working_folder(host, lab):
    (host.home / "job").mkdir(exist_ok=True)
    (host.home / "job/train.py").write_text(trainer_study.SCRIPT)
    submit_job(host, Path(trainer_study.__file__), "--home", "trained")
    (output,) = host.home.glob("trained/steps/decode-*/hypotheses.txt")
    assert output.read_text().count(" too\n") == 3
