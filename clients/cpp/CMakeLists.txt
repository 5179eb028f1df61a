add_library(barlease_headers INTERFACE)
target_include_directories(barlease_headers INTERFACE include)
target_link_libraries(barlease_headers INTERFACE barlease_shared)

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
target_link_libraries(barlease_objects PUBLIC barlease_headers barlease_api barlease_cuda barlease_posix barlease_text)

# A fat binary, so that the library needs no CUDA runtime.
if(BARLEASE_HAVE_CUDA)
  set(kernel ${CMAKE_CURRENT_BINARY_DIR}/copy_kernel.fatbin)
  add_custom_command(
    OUTPUT ${kernel}
    COMMAND ${CMAKE_CUDA_COMPILER} -std=c++20 -fatbin -gencode=arch=compute_75,code=[compute_75,sm_75]
            -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=sm_90
            -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/proto/include -I${CMAKE_CURRENT_SOURCE_DIR}/include -o ${kernel}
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
