# Programs that tests/python runs.

barlease_program(barlease-c-cases COMPONENT never
  SOURCES c_cases.c data_path_cases.c lease_cases.c session_cases.c vector_cases.c
  LINK barlease Threads::Threads)
target_compile_definitions(barlease-c-cases PRIVATE _GNU_SOURCE)
set_target_properties(barlease-c-cases PROPERTIES UNITY_BUILD OFF)

if(BARLEASE_SANITIZE)
  # This one loads none of our code into Python.
  add_test(NAME python:c_api_test
    COMMAND ${BARLEASE_PYTHON} -B -m pytest -q ${PROJECT_SOURCE_DIR}/tests/python/c_api_test.py)
  set_tests_properties(python:c_api_test PROPERTIES ENVIRONMENT BARLEASE_BUILD=${PROJECT_BINARY_DIR} TIMEOUT 600)
  return()
endif()

barlease_program(barlease-c-actor COMPONENT never SOURCES actor.c LINK barlease)
barlease_program(barlease-cpp-actor COMPONENT never SOURCES actor.cc LINK barlease)
barlease_program(barlease-c-streamer COMPONENT never SOURCES streamer.c LINK barlease)
barlease_program(barlease-cpp-streamer COMPONENT never SOURCES streamer.cc LINK barlease)
