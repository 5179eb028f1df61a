import sys

from setuptools import Extension, setup

# The stable ABI has buffers from 3.11 on.
STABLE = sys.version_info >= (3, 11)

setup(
    ext_modules=[
        # With no C compiler the package installs without it, and _portable.py stands in.
        Extension(
            "barlease._native", ["src/barlease/_native.c"], py_limited_api=STABLE, optional=True
        )
    ],
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if STABLE else {},
)
