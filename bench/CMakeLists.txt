barlease_program(barlease-bench
  SOURCES bench.cc control.cc copy.cc disturb.cc loop.cc main.cc map.cc meter.cc plants.cc ring.cc
  LINK barlease barlease_launch CLI11::CLI11 nlohmann_json::nlohmann_json)
if(BARLEASE_HAVE_CUDA)
  target_sources(barlease-bench PRIVATE ring_kernel.cu)
endif()
