# All that touches a lease's bytes, for libbarlease and for the Python package. It never talks to a
# broker, and so needs nothing but the standard library.
add_library(barlease_data_path STATIC
  copier/engines.cc
  copier/resident_kernel.cc
  copy.cc
  cuda_context.cc
  fail.cc
  fork.cc
  frame_lender.cc
  gpu_mapping.cc
  kernels.cc
  lent_memory.cc
  loop/fused_engine.cc
  loop/fused_plan.cc
  loop/gpu_loop.cc
  loop/graph_engine.cc
  meter.cc
  own_memory.cc
  placement/placement.cc
  stream/alarm.cc
  stream/holdback.cc
  stream/pages.cc
  stream/reading.cc
  stream/slots.cc
  stream/writing.cc
  vfio_files.cc
  window.cc)
target_link_libraries(barlease_data_path PUBLIC barlease_headers barlease_cuda barlease_posix)
