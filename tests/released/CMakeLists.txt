# What was made for the first release, commit 76b1b57, and must work with every later one.
# tests/python/released_test.py runs it. Never edit these files to make that test pass; a later
# release adds its own. No formatter or linter reads them.

add_compile_options($<$<COMPILE_LANGUAGE:C,CXX>:-w>)
set(CMAKE_UNITY_BUILD OFF)

barlease_program(released-manual-c COMPONENT never SOURCES manual.c LINK barlease)
barlease_program(released-manual-cpp COMPONENT never SOURCES manual.cc sizes.cc LINK barlease)
barlease_program(released-hello-driver COMPONENT never SOURCES hello_driver.cc LINK barlease)
if(BARLEASE_HAVE_CUDA)
  barlease_library(released_kernels SOURCES manual.cu LINK barlease)
  set_target_properties(released_kernels PROPERTIES CUDA_ARCHITECTURES 75-virtual)
endif()
