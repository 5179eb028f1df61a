cmake_minimum_required(VERSION 3.25)
project(barlease VERSION 0.1.0 LANGUAGES C CXX)

option(BARLEASE_CUDA "Build the CUDA examples, benchmarks and tests if nvcc is found" ON)
option(BARLEASE_DPDK "Build the DPDK example and its tests if DPDK is found" ON)
option(BARLEASE_TESTS "Build the tests" ON)
option(BARLEASE_WERROR "Treat warnings as errors" OFF)
set(BARLEASE_NANOBIND "" CACHE PATH "A folder with nanobind and its back ends, for the Python package")
set(BARLEASE_SANITIZE "" CACHE STRING "What to pass to -fsanitize=")

include(GNUInstallDirs)
include(cmake/Options.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_custom_target(layers ALL
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -P ${PROJECT_SOURCE_DIR}/cmake/Layers.cmake
  COMMENT "Checking the layers")

add_subdirectory(proto)
add_subdirectory(common)
add_subdirectory(daemon)
add_subdirectory(clients/cpp)
add_subdirectory(clients/cli)
add_subdirectory(clients/python)
add_subdirectory(deploy/completions)
add_subdirectory(deploy/man)
add_subdirectory(examples)
add_subdirectory(bench)
if(BARLEASE_TESTS)
  add_subdirectory(tests)
endif()
