"""libbarlease as others meet it: its symbols, its installed files and its neighbours."""

import ctypes
import os
import re
import subprocess
import sys

import pytest
from lab import BUILD, SOURCE

LIBRARY = BUILD / "lib" / "libbarlease.so"
INCLUDE = SOURCE / "clients" / "cpp" / "include"


def output(*command, **options):
    return subprocess.check_output(command, text=True, timeout=300, **options)


def declarations():
    """The result and the parameters of each function of the C API, by name."""
    text = "".join(
        path.read_text() for path in [INCLUDE / "barlease.h", *INCLUDE.glob("barlease/c/*.h")]
    )
    found = re.findall(r"^BARLEASE_API ([^(]*?)\s+(barlease_\w+)\((.*?)\);", text, re.M | re.S)
    return {name: (result, parameters) for result, name, parameters in found}


def test_the_library_exports_its_own_symbols_alone_and_each_has_a_version():
    lines = output("nm", "--dynamic", "--defined-only", "--with-symbol-versions", LIBRARY)
    symbols = [line.split()[2] for line in lines.splitlines() if line.split()[1] != "A"]
    assert [symbol for symbol in symbols if "@@BARLEASE_" not in symbol] == []
    names = {symbol.partition("@")[0] for symbol in symbols}
    of_cpp = {
        name for name in names if re.match(r"_Z(T[ISV])?NK?8barlease(?!8internal|2v1|1c)", name)
    }
    assert names - of_cpp == set(declarations())
    # The first release had so many. A new function belongs in a new version in exports.map.
    assert sum(bool(re.match(r"barlease_.*@@BARLEASE_0\.1$", symbol)) for symbol in symbols) == 110
    assert "[libbarlease.so.0]" in output("readelf", "--dynamic", LIBRARY)


def test_every_function_survives_arguments_that_are_all_zero(monkeypatch, tmp_path):
    monkeypatch.setenv("BARLEASE_SOCKET", str(tmp_path / "none"))
    library = ctypes.CDLL(LIBRARY)
    library.barlease_error_message.restype = ctypes.c_char_p
    for name, (result, parameters) in declarations().items():
        status = getattr(library, name)(*[None] * (parameters.count(",") + 1))
        if result == "barlease_status_t":
            assert status == -5, name
            assert library.barlease_error_message().startswith(f"{name}: ".encode())


@pytest.mark.parametrize("language", ["c99", "c++11"])
def test_the_header_is_strict_c_and_cpp(language):
    flags = ["-Wall", "-Wextra", "-pedantic-errors", "-Werror", "-fsyntax-only", f"-I{INCLUDE}"]
    output(
        "cc", "-x", language[:-2], f"-std={language}", *flags, "-", input="#include <barlease.h>"
    )


PROGRAMS = {
    "c": """
        #include <barlease.h>
        #include <stdio.h>
        int main(void) {
          barlease_session_t* session;
          const char* tenant;
          if (barlease_connect(NULL, &session)) return 1;
          if (barlease_session_tenant(session, &tenant)) return 1;
          puts(tenant);
          barlease_session_free(session);
        }""",
    "cc": """
        #include <barlease/session.h>
        #include <cstdio>
        static_assert(__cplusplus >= 202002);
        int main() {
          const barlease::Session session;
          try {
            session.Buffer("none");
          } catch (const barlease::NotFoundError&) {
            std::puts(session.tenant().c_str());
          }
        }""",
}


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    """The folder that libbarlease is in, in a tree that was installed and then moved."""
    if not (BUILD / "cmake_install.cmake").exists():
        return LIBRARY.parent
    folder = tmp_path_factory.mktemp("install")
    output("cmake", "--install", BUILD, "--prefix", folder / "first", "--component", "library")
    return next((folder / "first").rename(folder / "moved").rglob("libbarlease.so")).parent


def check_program(program, broker):
    assert output(program, env={"BARLEASE_SOCKET": broker.socket}) == "default\n"


@pytest.mark.parametrize(("suffix", "compiler"), [("c", ["cc"]), ("cc", ["c++", "-std=c++20"])])
def test_a_program_builds_by_pkg_config(libraries, broker, tmp_path, suffix, compiler):
    def ask(*options):
        environment = {**os.environ, "PKG_CONFIG_PATH": str(libraries / "pkgconfig")}
        return output("pkg-config", *options, "barlease", env=environment).strip()

    (tmp_path / f"main.{suffix}").write_text(PROGRAMS[suffix])
    flags = [*ask("--cflags", "--libs").split(), f"-Wl,-rpath,{ask('--variable=libdir')}"]
    output(*compiler, f"main.{suffix}", *flags, cwd=tmp_path)
    check_program(tmp_path / "a.out", broker)

    version = ctypes.CDLL(LIBRARY).barlease_version
    version.restype = ctypes.c_char_p
    assert version().decode() == ask("--modversion")


@pytest.mark.parametrize(("suffix", "language"), [("c", "C"), ("cc", "CXX")])
def test_a_program_builds_by_find_package(libraries, broker, tmp_path, suffix, language):
    (tmp_path / f"main.{suffix}").write_text(PROGRAMS[suffix])
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(outside {language})
        find_package(barlease 0.1 REQUIRED)
        add_executable(main main.{suffix})
        target_link_libraries(main barlease::barlease)
    """)
    output(
        "cmake", "-GNinja", "-Bbuild", f"-Dbarlease_DIR={libraries}/cmake/barlease", cwd=tmp_path
    )
    output("cmake", "--build", "build", cwd=tmp_path)
    check_program(tmp_path / "build" / "main", broker)


NEIGHBOURS = """
import ctypes, sys

def by_library(name):
    library = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
    session = ctypes.c_void_p()
    assert library.barlease_connect(None, ctypes.byref(session)) == 0
    assert library.barlease_create_buffer(session, name.encode(), ctypes.c_uint64(1), None) == 0

def by_python(name):
    import barlease
    barlease.connect().create_buffer(name, 1)

for number, client in enumerate(sys.argv[2].split(",") * 2):
    globals()[f"by_{client}"](f"buffer{number}")
import barlease
print(len(barlease.connect().buffers()))
"""
PYTHONS = {"these": sys.executable, "PyPI's": BUILD / "tools" / "pypi" / "bin" / "python"}


@pytest.mark.parametrize("order", ["library,python", "python,library"])
@pytest.mark.parametrize("packages", PYTHONS)
def test_the_library_shares_a_process_with_protobuf_and_grpcio(broker, packages, order):
    if not os.path.exists(PYTHONS[packages]):
        pytest.skip("`./dev test` installs PyPI's packages")
    environment = {**os.environ, "BARLEASE_SOCKET": broker.socket}
    assert output(PYTHONS[packages], "-c", NEIGHBOURS, LIBRARY, order, env=environment) == "4\n"
