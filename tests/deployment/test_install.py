"""infra/install.sh on a make-believe Debian: PATH holds only stand-ins, so this machine is not touched."""

import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "infra" / "install.sh"
# As Debian packs them. A package with a service starts it, and enables it for each boot.
APT_GET = """
case " $* " in *" redis-server "*) echo redis-server >>services; ln -s "$PWD/program" bin/redis-server;; esac
case " $* " in *" redis-server "* | *" redis-tools "*) ln -s "$PWD/program" bin/redis-check-rdb;; esac
case " $* " in *" promtool "*) ln -s "$PWD/program" bin/promtool;; esac
"""
PYTHON = 'case $1 in -c) echo 3.12;; -m) ln -s "$PWD/bin/pip" "$PWD/bin/uv" .venv/bin/;; esac'
CONDA = 'mkdir -p .venv/conda/bin; ln -s "$PWD/bin/python3" .venv/conda/bin/python; : >torch'
STOP = 'for word; do [ "$word" != prometheus ] || : >services; done'


class Debian:
    def __init__(self, folder):
        self.folder, self.bin = folder, folder / "bin"
        for one in (self.bin, folder / ".venv" / "bin"):
            one.mkdir(parents=True)
        for name in ("env", "ln", "grep", "mkdir"):
            (self.bin / name).symlink_to(shutil.which(name))
        (folder / "services").touch()
        (folder / "program").touch(0o755)
        commands = {"id": "echo 0", "uname": "echo Linux", "apt-get": APT_GET}
        commands |= dict.fromkeys(("update-rc.d", "invoke-rc.d"), STOP)
        for name, body in (commands | dict.fromkeys(("tee", "chmod", "rm"), "")).items():
            self.provide(name, body)

    def provide(self, name, body=""):
        (self.bin / name).write_text(f'#!/bin/sh\necho {name} "$@" >>calls\n{body}\n')
        (self.bin / name).chmod(0o755)

    def run_service(self, name):
        self.provide(name)
        (self.folder / "services").write_text(f"{name}\n")

    def install(self, name, **variables):
        variables["PATH"] = f"{self.folder}/.venv/bin:{self.bin}"
        return subprocess.run([SCRIPT, name], cwd=self.folder, env=variables, capture_output=True, text=True)

    @property
    def services(self):
        return (self.folder / "services").read_text().split()


@pytest.fixture
def debian(tmp_path):
    return Debian(tmp_path)


def test_redis_is_installed_without_a_service(debian):
    assert debian.install("redis").returncode == 0
    assert debian.services == []
    assert Path(".venv/bin/redis-server").resolve() == (debian.folder / "program").resolve()


@pytest.mark.parametrize(("target", "service"), [("redis", "redis-server"), ("prometheus", "prometheus")])
def test_service_that_was_there_before_runs_on(debian, target, service):
    debian.run_service(service)
    assert debian.install(target).returncode == 0
    assert debian.services == [service]


def test_command_offered_to_a_user_without_root_installs_no_service_and_is_enough(debian):
    debian.provide("id", "echo 1000")
    refusal = debian.install("redis")
    assert refusal.returncode == 1
    offered = refusal.stderr.partition("Run: sudo ")[2].partition("&&")[0]
    subprocess.run(offered.split(), env={"PATH": str(debian.bin)}, check=True)
    assert debian.services == []
    assert debian.install("redis").returncode == 0 and Path(".venv/bin/redis-server").exists()


def test_no_recommended_package_is_installed_since_some_are_services(debian):
    assert debian.install("chromium").returncode == 0
    assert "--no-install-recommends" in Path("calls").read_text().splitlines()[-1]


@pytest.fixture
def build_venv(debian):
    """Gives what it called, and what it warned of. A file named torch stands for the package."""
    shutil.copy(SCRIPT.parents[1] / "constraints.txt", debian.folder)
    debian.provide("python3", PYTHON)
    debian.provide("pip", '[ "$1" != show ] || [ -e torch ]')
    debian.provide("uv", ": >torch")

    def build(index=""):
        Path("calls").write_text("")
        done = debian.install("venv", PYTHON="python3", TORCH_INDEX=index)
        assert done.returncode == 0 and Path(".venv/bin/pip").exists()
        return Path("calls").read_text(), done.stderr

    return build


def test_torch_comes_from_conda_forge_where_there_is_a_conda(debian, build_venv):
    debian.provide("mamba", CONDA)
    calls, warnings = build_venv()
    assert "python=3.12 pytorch>=" in calls and "=cpu" in calls and "--system-site-packages" in calls
    assert "uv" not in calls.split() and not warnings


@pytest.mark.parametrize("failing", [(), ("conda",)])
def test_torch_is_the_cpu_wheel_where_no_conda_works(debian, build_venv, failing):
    for name in failing:
        debian.provide(name, "exit 1")
    calls, warnings = build_venv()
    assert "--torch-backend cpu" in calls and "--system-site-packages" not in calls and not warnings


def test_a_user_who_can_get_no_cpu_build_is_warned_and_still_gets_an_environment(debian, build_venv):
    debian.provide("uv", "exit 1")
    assert "7 GB" in build_venv()[1]


def test_an_index_that_the_user_names_comes_first(debian, build_venv):
    debian.provide("mamba", CONDA)
    calls, _ = build_venv("http://127.0.0.1/cpu")
    assert "--index-url http://127.0.0.1/cpu torch" in calls and "mamba" not in calls


def test_an_environment_that_has_torch_is_left_as_it_is(debian, build_venv):
    build_venv()
    debian.provide("mamba", CONDA)
    assert not {"create", "venv", "install"} & set(build_venv()[0].split())


def test_nothing_is_fetched_on_macos_where_pip_s_torch_has_no_gpu_libraries(debian, build_venv):
    debian.provide("uname", "echo Darwin")
    debian.provide("mamba", CONDA)
    assert not {"create", "install"} & set(build_venv()[0].split())
