barlease_library(barlease_testing SOURCES support/catch2_main.cc support/testing.cc)
target_compile_options(barlease_testing PRIVATE -O0)
set_target_properties(barlease_testing PROPERTIES UNITY_BUILD OFF)
if(Catch2_VERSION VERSION_GREATER_EQUAL 3)
  target_link_libraries(barlease_testing PUBLIC Catch2::Catch2WithMain)
else()
  target_link_libraries(barlease_testing PUBLIC Catch2::Catch2)
endif()

barlease_library(barlease_raw_client SOURCES support/raw_client.cc LINK barlease_api barlease_common)
barlease_library(barlease_harness
  SOURCES support/harness.cc
  LINK barlease_headers barlease_launch barlease_raw_client barlease_testing)
target_compile_options(barlease_harness PRIVATE -O0)

barlease_program(barlease-puppet COMPONENT gpu-tests
  SOURCES support/puppet.cc
  LINK barlease_objects barlease_raw_client)
barlease_program(barlease-mock-gpu-broker COMPONENT never
  SOURCES support/mock_gpu_broker.cc
  LINK barlease_daemon)

barlease_tests(gpu
  SOURCES
    gpu/address_test.cc
    gpu/channel_test.cc
    gpu/device_test.cc
    gpu/gpu_lab.cc
    gpu/window_test.cc
  LINK barlease_harness barlease_objects)
if(BARLEASE_HAVE_CUDA)
  target_sources(barlease-gpu-tests PRIVATE gpu/relay_kernel.cu)
endif()
