"""The compile cache must never run code other than what the program says."""

import os
import subprocess
import sys

import pytest
from commandline import environment

FILES = {
    "__init__.py": "from .base import scaled",
    "base.py": "from stackers_env.kernels.jit import kernel\nFACTOR = 2\n"
    "@kernel\ndef scaled(x):\n    return FACTOR * x",
    "top.py": "from stackers_env.kernels.jit import kernel\nfrom . import base, scaled\n"
    "@kernel\ndef reexported(x):\n    return scaled(x)\n"
    "@kernel\ndef by_module(x):\n    return base.scaled(x)",
}
BOTH = "print(top.reexported(1), top.by_module(1))"


@pytest.fixture
def python(tmp_path):
    (tmp_path / "mine").mkdir()
    for name, text in FILES.items():
        (tmp_path / "mine" / name).write_text(text)

    def run(code, cache=tmp_path / "cache"):
        variables = environment() | {"NUMBA_CACHE_DIR": str(cache)}
        command = [sys.executable, "-B", "-c", f"from mine import base, top\n{code}"]
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return " ".join(done.stdout.split()), done.stderr

    return run


def test_an_edit_is_seen_through_any_import_and_the_rest_is_cached(python, tmp_path):
    hits = "; print(sum(top.reexported.stats.cache_hits.values()))"
    assert python(BOTH + hits) == ("2 2 0", "")
    assert python(BOTH + hits) == ("2 2 1", "")
    (tmp_path / "mine/base.py").write_text(FILES["base.py"].replace("2", "3"))
    assert python(BOTH + hits) == ("3 3 0", "")


def test_a_patch_takes_effect_and_reaches_no_other_process(python):
    patch = "base.scaled = base.kernel(lambda x: 7 * x)\n"
    for code, expected in [(patch, "7"), ("", "2"), (patch, "7")]:  # cold, then warm
        assert python(f"{code}print(top.by_module(1))") == (expected, "")


def test_a_patch_that_comes_too_late_warns_and_is_not_saved(python):
    _, warning = python(f"base.scaled(1)\nbase.FACTOR = 5\n{BOTH}")
    assert "changed after it was compiled" in warning
    assert python(f"base.FACTOR = 5\n{BOTH}") == ("5 5", "")


def test_a_damaged_or_unwritable_cache_means_compiling_again(python, tmp_path):
    all_three = f"{BOTH}; base.scaled(1)"
    python(all_three)
    damages = [lambda _: b"", lambda data: data[:-9], lambda data: bytes(len(data))]
    for path, damage in zip((tmp_path / "cache").iterdir(), damages, strict=True):
        path.write_bytes(damage(path.read_bytes()))
    assert python(all_three) == ("2 2", "")
    assert python(BOTH, cache=os.path.join(tmp_path, "mine", "top.py", "cache")) == ("2 2", "")
