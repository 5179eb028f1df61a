"""The man pages, and where they and the completions are installed."""

import os
import re
import shutil
import subprocess

import pytest
from lab import BUILD, SOURCE

PAGES = ["barlease.1", "barlease.toml.5", "barleased.8"]

pytestmark = pytest.mark.skipif(not (BUILD / "man").exists(), reason="this is no build folder")


def output(*command):
    return subprocess.check_output(command, text=True, timeout=60)


def plain(page):
    """The page's source, without changes of font."""
    return re.sub(r"\\f[BIR]|\\&", "", (BUILD / "man" / page).read_text()).replace("\\-", "-")


def commands(program, *words):
    """The options that --help gives for each command."""
    text = output(BUILD / "bin" / program, *words, "--help")
    options, _, subcommands = text.partition("Subcommands:")
    if not subcommands or not words:
        yield words, set(re.findall(r"^  (?:-h,)?(--[\w-]+)", options, re.M))
    for name in re.findall(r"^  (\w+)", subcommands, re.M):
        yield from commands(program, *words, name)


@pytest.mark.parametrize("page", PAGES)
def test_man_has_no_warning(page):
    if not shutil.which("man") or not shutil.which("groff"):
        pytest.skip("there is no man")
    shown = subprocess.run(
        ["man", "--warnings=w", "--local-file", BUILD / "man" / page],
        env={**os.environ, "MANWIDTH": "80", "LC_ALL": "C.UTF-8"},
        capture_output=True,
        text=True,
    )
    assert (shown.returncode, shown.stderr) == (0, "")
    assert "SEE ALSO" in shown.stdout and "@" not in shown.stdout


@pytest.mark.parametrize(("program", "page"), [("barlease", PAGES[0]), ("barleased", PAGES[2])])
def test_a_page_has_every_command_with_its_own_options(program, page):
    def described(heading):
        part = re.search(rf"^\.S[HS] {heading}\b(.*?)^\.S[HS] ", plain(page), re.M | re.S)[1]
        return set(re.findall(r"^\.TP\n.*?(--[\w-]+)", part, re.M))

    found = dict(commands(program))
    common = found.pop(())
    assert described("OPTIONS") == common and "--socket" in common
    assert ("lease", "hold") in found or program == "barleased"
    for words, options in found.items():
        assert described(" ".join([program, *words])) == options - common


def test_the_config_page_has_every_key_and_a_valid_example(tmp_path):
    reader = (SOURCE / "daemon" / "config" / "config.cc").read_text()
    keys = set(re.findall(r'\{"(\w+)",\s+\[&\]', reader))
    page = plain("barlease.toml.5")
    assert (
        set(re.findall(r"^\.TP\n(\w+) =", page, re.M)) | {"tenants", "buffers", "streams"} == keys
    )
    (tmp_path / "config").write_text(re.search(r"\.EX\n(.*)\.EE", page, re.S)[1])
    output(BUILD / "bin" / "barleased", "--check-config", "--config", tmp_path / "config")


def test_they_are_installed_where_man_and_the_shells_look(tmp_path):
    for folder in ("man", "completions"):
        output("cmake", "--install", BUILD / "deploy" / folder, "--prefix", tmp_path)
    share = tmp_path / "share"
    assert {str(path.relative_to(share)) for path in share.rglob("*") if path.is_file()} == {
        *(f"man/man{page[-1]}/{page}" for page in PAGES),
        "bash-completion/completions/barlease",
        "zsh/vendor-completions/_barlease",
        "fish/vendor_completions.d/barlease.fish",
    }


def test_the_check_of_a_config_shows_how_it_read_devices_and_quotas(tmp_path):
    (tmp_path / "config").write_text("[tenants.a]\nusers = [1]\ndevices = []\nmemory_quota = 4")
    summary = output(BUILD / "bin/barleased", "--check-config", "--config", tmp_path / "config")
    assert "tenant a: 1 user(s), 0 group(s), devices [], memory quota 4 B\n" in summary


def test_the_guides_excerpt_of_the_kernel_driver_is_the_code_that_is_built():
    guide = (SOURCE / "docs/peer-drivers.md").read_text()
    driver = (SOURCE / "examples/devices/edu-kmod/edu.c").read_text()
    (excerpt,) = re.findall(r"```c\n(.*?)```", guide, re.DOTALL)
    assert all(part in driver for part in excerpt.split("\t// ...\n"))


def test_the_shim_is_as_short_as_contributing_says():
    files = [path for path in (SOURCE / "kmod-shim").glob("*.[ch]") if path.suffixes[0] != ".mod"]
    assert 0 < sum(len(path.read_text().splitlines()) for path in files) < 1500
