# pip builds the package by itself. This makes a copy in build/python, for the tests and the bundle.

# The distribution's Python, which has its grpcio.
find_program(Python_EXECUTABLE python3 HINTS /usr/bin)
find_package(Python 3.10 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  return()
endif()

set(package ${PROJECT_BINARY_DIR}/python/barlease)
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/src/barlease
     src/barlease/*.py src/barlease/*.pyi src/barlease/py.typed src/barlease/v1)
file(MAKE_DIRECTORY ${package})
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/src/barlease/${source} ${package}/${source} SYMBOLIC)
endforeach()

Python_add_library(barlease_native MODULE src/barlease/_native.c)
set_target_properties(barlease_native PROPERTIES
  OUTPUT_NAME _native SUFFIX .abi3.so LIBRARY_OUTPUT_DIRECTORY ${package})

set(for_bundle DESTINATION python/barlease COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS barlease_native LIBRARY ${for_bundle})
install(DIRECTORY src/barlease/ ${for_bundle} PATTERN __pycache__ EXCLUDE PATTERN *.c EXCLUDE)
