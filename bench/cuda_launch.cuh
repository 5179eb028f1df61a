#pragma once

#include <cuda_runtime.h>

#include <stdexcept>
#include <string>
#include <type_traits>

namespace barlease::bench {

inline void Require(cudaError_t error, const char* step) {
  if (error != cudaSuccess)
    throw std::runtime_error(std::string(step) + ": " + cudaGetErrorString(error));
}

template <class... Parameters>
void Launch(void (*kernel)(Parameters...), dim3 blocks, unsigned threads, cudaStream_t stream,
            std::type_identity_t<Parameters>... arguments) {
  void* pointers[] = {const_cast<void*>(static_cast<const void*>(&arguments))...};
  Require(cudaLaunchKernel(kernel, blocks, threads, pointers, 0, stream), "launching a kernel");
}

}  // namespace barlease::bench
