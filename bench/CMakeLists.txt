barlease_program(barlease-bench
  SOURCES bench.cc control.cc disturb.cc loop.cc main.cc map.cc
  LINK barlease barlease_launch CLI11::CLI11 nlohmann_json::nlohmann_json)
