"""The Python package as users install it: by pip, into a fresh environment outside the checkout."""

import itertools
import os
import re
import shutil
import subprocess
import sys

import pytest
from lab import SOURCE

import barlease

EXAMPLE = """
import barlease

with barlease.connect() as broker:
    broker.create_buffer("adc", "2MiB")
    with broker.lease("adc", offset=0, length=4096, access="write") as lease:
        lease.memory[:5] = b"hello"
        lease.array("int16")[8:] = 0
        print(lease.read(0, 5))
    print(broker.buffers(), broker.leases())
    broker.delete_buffer("adc")
print(barlease.__file__.startswith(__import__("sys").prefix))
"""
OUTPUT = "b'hello'\n[<buffer default/adc, 2097152 bytes on host>] []\nTrue\n"
PROJECT = (SOURCE / "clients/python/pyproject.toml").read_text()
OLDEST = [
    f"{name}=={version}" for name, version in re.findall(r'"(grpcio|protobuf)>=(.*?)"', PROJECT)
]


def run(*command, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.check_output(
        command, env=environment | variables, text=True, cwd="/", timeout=500
    )


class Environment:
    def __init__(self, folder, *requirements):
        run(sys.executable, "-m", "venv", folder)
        self.python = folder / "bin/python"
        self.install(*requirements)

    def install(self, *arguments, **variables):
        quiet = ("-q", "--disable-pip-version-check", "--no-compile")
        run(self.python, "-m", "pip", "install", *quiet, *arguments, **variables)

    def example(self, broker, package, **variables):
        run(self.python, "-m", "pip", "uninstall", "-qqy", "barlease")
        self.install(package, **variables)
        return run(self.python, "-c", EXAMPLE, BARLEASE_SOCKET=broker.socket)


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository with the package's files as they are now."""
    folder = tmp_path_factory.mktemp("clone")
    litter = shutil.ignore_patterns("build", "dist", "*.egg-info", "__pycache__")
    for part in ("clients/python", "clients/cpp", "common", "proto"):
        shutil.copytree(SOURCE / part, folder / part, ignore=litter)
    git = ("git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.org")
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "test", "--no-gpg-sign"]):
        run(*git, *step)
    return folder


@pytest.fixture(scope="module")
def newest(tmp_path_factory):
    return Environment(tmp_path_factory.mktemp("newest"), "build", "pytest")


@pytest.fixture(scope="module")
def oldest(tmp_path_factory):
    if sys.version_info >= (3, 12):
        pytest.skip("the oldest grpcio has no wheel for this Python; the distribution's is as old")
    return Environment(tmp_path_factory.mktemp("oldest"), *OLDEST, "numpy==1.23.5")


@pytest.fixture(scope="module")
def packages(clone, newest, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    commit = run("git", "-C", clone, "rev-parse", "HEAD").strip()
    run(newest.python, "-m", "build", "--outdir", folder, clone / "clients/python")
    return {
        "wheel": next(folder.glob("*.whl")),
        "sdist": f"barlease @ {next(folder.glob('*.tar.gz')).as_uri()}",
        "folder": clone / "clients/python",
        "git": f"barlease @ git+file://localhost{clone}@{commit}#subdirectory=clients/python",
    }


@pytest.mark.parametrize(
    ("versions", "form"),
    [*itertools.product(["oldest", "newest"], ["wheel", "sdist", "git"]), ("newest", "folder")],
)
def test_each_form_installs_and_runs(request, broker, packages, versions, form):
    environment = request.getfixturevalue(versions)
    # The wheel was built as users get it. Without optimisation the others take half the time, and
    # with a cache, which starts empty, pip compiles each of them once.
    quick = {
        "SKBUILD_CMAKE_BUILD_TYPE": "None",
        "PIP_CACHE_DIR": packages["wheel"].parent / "cache",
    }
    assert environment.example(broker, packages[form], **quick) == OUTPUT
    frozen = run(environment.python, "-m", "pip", "freeze").split()
    assert set(OLDEST) & set(frozen) == (set(OLDEST) if versions == "oldest" else set())


def test_the_wheel_installs_with_no_compiler(broker, packages, newest):
    assert newest.example(broker, packages["wheel"], CC="false", CXX="false") == OUTPUT


def test_the_package_passes_its_tests_with_the_newest_dependencies(packages, newest):
    newest.install("--force-reinstall", "--no-deps", packages["wheel"])
    tests = [SOURCE / f"tests/python/{name}_test.py" for name in ("session", "mock_cuda")]
    run(newest.python, "-B", "-m", "pytest", "-q", *tests, BARLEASE_INSTALLED="1")


def test_the_version_is_the_projects():
    assert f'version = "{barlease.__version__}"' in PROJECT
    assert f"VERSION {barlease.__version__} " in (SOURCE / "CMakeLists.txt").read_text()
