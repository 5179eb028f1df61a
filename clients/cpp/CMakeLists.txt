add_library(barlease_headers INTERFACE)
target_include_directories(barlease_headers INTERFACE include)
target_link_libraries(barlease_headers INTERFACE barlease_shared)

add_subdirectory(data_path)

# The control plane. Tests that use the generated stubs too link these objects, as protobuf lets a
# process register the API only once.
add_library(barlease_objects OBJECT
  control_plane/background.cc
  control_plane/convert.cc
  control_plane/copier.cc
  control_plane/gpu_choice.cc
  control_plane/lease.cc
  control_plane/lease_monitor.cc
  control_plane/lease_status.cc
  control_plane/loop/cpu_model.cc
  control_plane/loop/loop.cc
  control_plane/loop/model_check.cc
  control_plane/meter_registration.cc
  control_plane/mps.cc
  control_plane/realtime.cc
  control_plane/registration.cc
  control_plane/session.cc
  control_plane/session_state.cc
  control_plane/sides.cc
  control_plane/space.cc
  control_plane/stream_reader.cc
  control_plane/stream_side.cc
  control_plane/stream_writer.cc
  control_plane/transport.cc
  control_plane/warnings.cc)
target_link_libraries(barlease_objects PUBLIC barlease_data_path barlease_api barlease_text)

# libbarlease is the C API above both.
add_library(barlease SHARED
  c_api/call.cc
  c_api/channel.cc
  c_api/copier.cc
  c_api/lease.cc
  c_api/listings.cc
  c_api/loop.cc
  c_api/meter.cc
  c_api/names.cc
  c_api/realtime.cc
  c_api/ring.cc
  c_api/session.cc
  c_api/stream.cc
  c_api/window.cc)
target_link_libraries(barlease PUBLIC $<BUILD_INTERFACE:barlease_headers> PRIVATE barlease_objects)
target_compile_definitions(barlease PRIVATE BARLEASE_VERSION="${PROJECT_VERSION}")
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(barlease PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
set_target_properties(barlease PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 LINK_DEPENDS ${exports})
include(${PROJECT_SOURCE_DIR}/cmake/InstallLibrary.cmake)

barlease_tests(client
  SOURCES
    control_plane/mps_test.cc
    control_plane/realtime_test.cc
    data_path/channel_test.cc
    data_path/copier/choice_test.cc
    data_path/copy_test.cc
    data_path/loop/fused_plan_test.cc
    data_path/ring_test.cc
    data_path/stream/stream_test.cc
  LINK barlease_fake_host barlease_objects)
if(BARLEASE_TESTS)
  target_compile_definitions(barlease-client-tests PRIVATE BARLEASE_VECTORS="${PROJECT_SOURCE_DIR}/tests")
endif()
