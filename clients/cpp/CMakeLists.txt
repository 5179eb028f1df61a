add_library(barlease_headers INTERFACE)
target_include_directories(barlease_headers INTERFACE include)

# Tests that use the generated stubs too link these objects, as protobuf lets a process register
# the API only once.
add_library(barlease_objects OBJECT
  src/background.cc
  src/convert.cc
  src/copier/copier.cc
  src/copier/resident_kernel.cc
  src/copy.cc
  src/cuda_context.cc
  src/fail.cc
  src/gpu_choice.cc
  src/gpu_mapping.cc
  src/lease.cc
  src/lease_monitor.cc
  src/lease_status.cc
  src/meter.cc
  src/mps.cc
  src/own_memory.cc
  src/realtime.cc
  src/session.cc
  src/session_state.cc
  src/space.cc
  src/transport.cc
  src/warnings.cc
  src/window.cc)
target_link_libraries(barlease_objects PUBLIC barlease_headers barlease_api barlease_common)

# A fat binary, so that the library needs no CUDA runtime.
if(BARLEASE_HAVE_CUDA)
  set(kernel ${CMAKE_CURRENT_BINARY_DIR}/copy_kernel.fatbin)
  add_custom_command(
    OUTPUT ${kernel}
    COMMAND ${CMAKE_CUDA_COMPILER} -std=c++20 -fatbin -gencode=arch=compute_75,code=[compute_75,sm_75]
            -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=sm_90
            -I${PROJECT_SOURCE_DIR} -I${CMAKE_CURRENT_SOURCE_DIR}/include -o ${kernel}
            ${CMAKE_CURRENT_SOURCE_DIR}/src/copier/kernel.cu
    DEPENDS src/copier/kernel.cu src/copier/protocol.h include/barlease/channel.cuh
    VERBATIM)
  set_source_files_properties(src/copier/resident_kernel.cc PROPERTIES
    OBJECT_DEPENDS ${kernel} COMPILE_DEFINITIONS BARLEASE_COPY_KERNEL="${kernel}")
endif()

add_library(barlease SHARED
  src/c/call.cc
  src/c/channel.cc
  src/c/copier.cc
  src/c/lease.cc
  src/c/listings.cc
  src/c/meter.cc
  src/c/names.cc
  src/c/realtime.cc
  src/c/ring.cc
  src/c/session.cc
  src/c/window.cc)
target_link_libraries(barlease PUBLIC $<BUILD_INTERFACE:barlease_headers> PRIVATE barlease_objects)
target_compile_definitions(barlease PRIVATE BARLEASE_VERSION="${PROJECT_VERSION}")
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(barlease PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
set_target_properties(barlease PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${exports})
include(${PROJECT_SOURCE_DIR}/cmake/InstallLibrary.cmake)

barlease_library(barlease_doctor
  SOURCES
    cli/doctor/device_findings.cc
    cli/doctor/host_findings.cc
    cli/doctor/peer_findings.cc
    cli/doctor/report_json.cc
    cli/doctor/report_text.cc
    cli/doctor/route.cc
    cli/doctor/survey.cc
    cli/doctor/words.cc
  LINK barlease_headers barlease_topology nlohmann_json::nlohmann_json)

barlease_library(barlease_top
  SOURCES cli/top/layout.cc cli/top/screen.cc cli/top/snapshot.cc cli/top/terminal.cc
  LINK barlease barlease_common)

barlease_program(barlease_cli
  SOURCES
    cli/complete.cc
    cli/data.cc
    cli/diagnose.cc
    cli/hold.cc
    cli/json.cc
    cli/main.cc
    cli/manage.cc
    cli/tables.cc
    cli/top.cc
  LINK
    barlease barlease_common barlease_doctor barlease_nvidia barlease_top CLI11::CLI11
    nlohmann_json::nlohmann_json)
set_target_properties(barlease_cli PROPERTIES OUTPUT_NAME barlease)

barlease_tests(client
  SOURCES
    src/channel_test.cc
    src/copier/choice_test.cc
    src/copy_test.cc
    src/mps_test.cc
    src/realtime_test.cc
    src/ring_test.cc
  LINK barlease_fake_host barlease_objects)
if(BARLEASE_TESTS)
  target_compile_definitions(barlease-client-tests PRIVATE BARLEASE_VECTORS="${PROJECT_SOURCE_DIR}/tests")
endif()
barlease_tests(doctor
  SOURCES cli/diagnose_test.cc cli/doctor/findings_test.cc cli/doctor/survey_test.cc
  LINK barlease_doctor barlease_fake_host barlease_harness barlease_objects)
