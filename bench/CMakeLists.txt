set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded.cc)
add_custom_target(bench_embedded
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DOUTPUT=${embedded} -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  BYPRODUCTS ${embedded})
set_source_files_properties(${embedded} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# What needs no broker. The CPU is a baseline here, so it gets the vectoriser.
barlease_library(barlease_bench_models
  SOURCES papers/cpu_math.cc papers/energy.cc papers/plasma_model.cc
  LINK barlease_cuda barlease_text barlease_headers)
target_compile_options(barlease_bench_models PRIVATE $<$<CONFIG:Release>:-O3>)

barlease_program(barlease-bench
  SOURCES
    ${embedded}
    bench.cc
    control.cc
    copy.cc
    disturb.cc
    loop.cc
    main.cc
    map.cc
    meter.cc
    model.cc
    papers/all.cc
    papers/comm.cc
    papers/cpu_kernels.cc
    papers/gains.cc
    papers/load.cc
    papers/matrix.cc
    papers/matrix_rig.cc
    papers/plasma.cc
    papers/rank.cc
    papers/team.cc
    papers/transfer.cc
    plants.cc
    ring.cc
    stream.cc
  LINK barlease barlease_bench_models barlease_launch CLI11::CLI11 nlohmann_json::nlohmann_json)
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS ${BARLEASE_SMALL_CODE})
if(BARLEASE_HAVE_CUDA)
  target_sources(barlease-bench PRIVATE papers/cuda_kernels.cu papers/exchange_kernel.cu ring_kernel.cu)
endif()

barlease_tests(bench SOURCES papers/models_test.cc LINK barlease_bench_models barlease_launch)
