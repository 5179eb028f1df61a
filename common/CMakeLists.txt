barlease_library(barlease_common
  SOURCES cuda_driver.cc text.cc unique_fd.cc unix_socket.cc
  LINK absl::strings absl::str_format absl::time absl::int128 Threads::Threads ${CMAKE_DL_LIBS})

barlease_library(barlease_launch SOURCES child_process.cc private_broker.cc LINK barlease_common)
