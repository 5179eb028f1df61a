// What a fork does to the library. A child can use none of its parent's windows, sessions or CUDA.

#pragma once

#include <mutex>

namespace barlease::internal {

// No thread forks while another holds this. The first call also starts the watch for forks.
std::mutex& ForkMutex();

// Whether this process is a child that was forked after the first call of ForkMutex.
bool InForkedChild();

}  // namespace barlease::internal
