import sys

import joblib
import pytest
from commandline import SMOKE, fail

from agents.runtime import machine


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/slurm/job_7/step_0",
            {
                "slurm/job_7/cpu.max": "250000 100000",
                "slurm/job_7/memory.max": "4096",
                "slurm/job_7/step_0/cpu.max": "max 100000",
                "slurm/job_7/step_0/memory.max": "max",
            },
        ),
        (
            "5:memory:/slurm/job_7\n3:cpu,cpuacct:/docker/abc\n1:name=systemd:/",
            {
                "memory/slurm/job_7/memory.limit_in_bytes": "4096",
                "memory/memory.limit_in_bytes": "9223372036854771712",
                "cpu,cpuacct/cpu.cfs_quota_us": "300000",  # a container sees its own as the root
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
                "cpu,cpuacct/docker/cpu.cfs_quota_us": "-1",
                "cpu,cpuacct/docker/cpu.cfs_period_us": "100000",
            },
        ),
    ],
    ids=["v2", "v1"],
)
def test_a_jobs_cgroup_limits_cores_and_memory(membership, files, tmp_path, monkeypatch):
    for name, text in (files | {"own": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(machine, "_CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(joblib, "cpu_count", lambda: 64)
    assert (machine.usable_cores(), machine.total_memory()) == (3, 4096)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not enforce the cap")
@pytest.mark.parametrize("flag", ["--workers=1024", "--set=learning.batch_size=1e6"])
def test_under_a_memory_cap_a_size_that_cannot_fit_is_refused(flag, tmp_path):
    import resource

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (6 * 2**30, 6 * 2**30))

    assert "memory" in fail("train", *SMOKE, "--run-dir", tmp_path, flag, preexec_fn=cap)


@pytest.mark.parametrize("package", ["stackers_env", "agents", "training"])
def test_the_digest_of_the_code_changes_with_an_edit_but_not_with_line_endings(package, tmp_path):
    file = tmp_path / package / "part" / "module.py"
    file.parent.mkdir(parents=True)
    digests = []
    for source in (b"A = 1\n", b"A = 1\r\n", b"A = 2\n"):
        file.write_bytes(source)
        digests.append(machine.code_digest.__wrapped__(tmp_path))
    assert digests[0] == digests[1] != digests[2]
    assert machine.code_digest() != machine.code_digest(tmp_path / "empty")
