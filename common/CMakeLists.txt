barlease_library(barlease_common
  SOURCES cuda_driver.cc nvml_energy.cc text.cc unique_fd.cc unix_socket.cc
  LINK absl::strings absl::str_format absl::time absl::int128 Threads::Threads ${CMAKE_DL_LIBS})

barlease_library(barlease_launch SOURCES child_process.cc private_broker.cc LINK barlease_common)

barlease_tests(common SOURCES cuda_driver_test.cc text_test.cc LINK barlease_common)
if(BARLEASE_TESTS AND BARLEASE_HAVE_CUDA)
  target_include_directories(barlease-common-tests SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
endif()
