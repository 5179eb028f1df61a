# cmake -DBUILD=dir -DBUNDLE=dir -P Bundle.cmake
#
# Makes a tree that runs from anywhere, on a host with only the C library (as new as the builder's)
# and an NVIDIA driver. Other projects' libraries go into a folder of their own, so that a program
# that links libbarlease from the bundle does not pick them up in place of its system's.

cmake_minimum_required(VERSION 3.25)

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY OUTPUT_QUIET)
endfunction()

file(REMOVE_RECURSE ${BUNDLE})
run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${BUNDLE} --strip)
run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${BUNDLE} --strip --component gpu-tests)
run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${BUNDLE} --strip --component python)

file(GLOB programs ${BUNDLE}/bin/*)
file(GLOB library ${BUNDLE}/lib/libbarlease.so.*.*)
file(GET_RUNTIME_DEPENDENCIES
  EXECUTABLES ${programs}
  LIBRARIES ${library}
  RESOLVED_DEPENDENCIES_VAR dependencies
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|resolv|barlease)\\.so")

foreach(dependency IN LISTS dependencies)
  cmake_path(GET dependency FILENAME name)
  file(REAL_PATH ${dependency} real)
  file(MAKE_DIRECTORY ${BUNDLE}/lib/barlease)
  file(COPY_FILE ${real} ${BUNDLE}/lib/barlease/${name})
endforeach()

# DT_RPATH, unlike DT_RUNPATH, also serves the libraries' own dependencies.
run(patchelf --force-rpath --set-rpath "$ORIGIN/../lib:$ORIGIN/../lib/barlease" ${programs})
run(patchelf --force-rpath --set-rpath "$ORIGIN/barlease" ${library})

cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH source)
file(COPY ${source}/README.md ${source}/LICENSE ${source}/docs ${source}/bench/plot.py
  DESTINATION ${BUNDLE}/share/barlease)
