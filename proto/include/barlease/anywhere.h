#pragma once

// Marks a function that both CPUs and kernels can call.
#ifdef __CUDACC__
#define BARLEASE_ANYWHERE __host__ __device__
#else
#define BARLEASE_ANYWHERE
#endif
