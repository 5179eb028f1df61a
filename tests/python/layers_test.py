"""The build's check of which folder may include what."""

import subprocess

import pytest
from lab import BUILD, SOURCE


def check(tree, files):
    for name, text in files.items():
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text(text)
    command = ["cmake", f"-DSOURCE={tree}", "-P", SOURCE / "cmake/Layers.cmake"]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)


OURS = dict.fromkeys(
    [
        "bench/a.h",
        "clients/cpp/include/barlease/session.h",
        "clients/cpp/control_plane/a.h",
        "common/cuda/a.h",
        "common/text/a.h",
        "daemon/core/a.h",
        "daemon/core/fixture.h",
        "daemon/memory/cuda/a.h",
        "daemon/os/a.h",
        "daemon/rpc/a.h",
        "examples/tokamak/a.h",
        "proto/include/barlease/enums.h",
    ],
    "",
)


@pytest.mark.parametrize(
    ("folder", "header", "owner"),
    [
        ("clients/cli", '"daemon/memory/cuda/a.h"', "daemon/memory"),
        ("clients/cli", '"../../daemon/core/a.h"', "daemon/core"),
        ("daemon/rpc", "<barlease/session.h>", "clients/cpp/include"),
        ("common/text", '"daemon/core/a.h"', "daemon/core"),
        ("daemon/core", '"daemon/os/a.h"', "daemon/os"),
        ("daemon/core", '"daemon/core/fixture.h"', "tests"),
        ("daemon/core", "<grpcpp/server.h>", "gRPC"),
        ("daemon/core", '"barlease/v1/errors.pb.h"', "protobuf"),
        ("daemon/core", "<cuda.h>", "CUDA"),
        ("daemon/core", '"common/cuda/a.h"', "common/cuda"),
        ("daemon/metrics", '"daemon/rpc/a.h"', "daemon/rpc"),
        ("clients/cpp/data_path", "<absl/strings/str_cat.h>", "abseil"),
        ("clients/cpp/data_path", '"common/text/a.h"', "common/text"),
        ("clients/cpp/data_path", '"clients/cpp/control_plane/a.h"', "clients/cpp"),
        ("bench", '"examples/tokamak/a.h"', "examples"),
        ("bench", '"daemon/core/a.h"', "daemon/core"),
        ("examples", '"bench/a.h"', "bench"),
    ],
)
def test_an_include_against_an_arrow_is_named(tmp_path, folder, header, owner):
    result = check(tmp_path, OURS | {f"{folder}/b.cc": f"#include <map>\n#include {header}\n"})
    assert result.returncode == 1
    assert f"{folder}/b.cc includes {header[1:-1]}, but {folder} may not use {owner};" in (
        result.stderr
    )


def test_includes_along_the_arrows_pass_and_so_does_any_of_a_test(tmp_path):
    files = {
        "daemon/rpc/b.cc": '#include "daemon/core/a.h"\n#include <grpcpp/server.h>\n',
        "daemon/core/b.cc": '#include "barlease/enums.h"\n',
        "daemon/core/b_test.cc": '#include "daemon/rpc/a.h"\n',
    }
    result = check(tmp_path, OURS | files)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_new_folder_of_the_daemon_must_be_declared(tmp_path):
    result = check(tmp_path, {"daemon/new/a.cc": ""})
    assert result.returncode == 1 and "declare daemon/new" in result.stderr


def test_the_build_runs_the_check():
    if not (BUILD / "build.ninja").exists():
        pytest.skip("this is no build folder of Ninja's")
    command = ["ninja", "-C", BUILD, "-t", "commands", "all"]
    assert subprocess.check_output(command, text=True).count("cmake/Layers.cmake") == 1
