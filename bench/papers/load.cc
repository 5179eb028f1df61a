// The competing work of Fujii's figures 8 to 15, in a process of its own.

#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <iostream>
#include <system_error>
#include <thread>

#include "bench/bench.h"

namespace barlease::bench {
namespace {

std::vector<int> AllowedCores() {
  cpu_set_t set;
  sched_getaffinity(0, sizeof set, &set);
  std::vector<int> cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &set)) cores.push_back(core);
  }
  return cores;
}

void SpinOn(int core) {
  const Pinned pinned(core);
  for (volatile uint64_t turns = 0;;) turns = turns + 1;
}

// It keeps the page allocator and the memory bus busy, and is far too small to cause swapping.
void ChurnPages(size_t bytes) {
  for (;;) {
    void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
    std::memset(pages, 1, bytes);
    munmap(pages, bytes);
  }
}

// As in hackbench, each sender writes 100 bytes to each receiver in turn.
void StartChatter() {
  using Message = std::array<char, 100>;
  std::array<int, 10> pipes{};
  for (int& input : pipes) {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
    input = ends[1];
    std::thread([output = ends[0]] {
      for (Message message; read(output, message.data(), message.size()) > 0;) {
      }
    }).detach();
  }
  for (size_t sender = 0; sender < pipes.size(); ++sender) {
    std::thread([pipes] {
      const Message message{};
      for (size_t i = 0; write(pipes.at(i % pipes.size()), message.data(), message.size()) > 0;)
        ++i;
    }).detach();
  }
}

}  // namespace

void Load(const Options& options) {
  const std::vector<int> cores = AllowedCores();
  const std::string& kind = options.parts.at(0);
  for (size_t i = 0; i < cores.size(); ++i) {
    if (kind == "cpu") {
      std::thread(SpinOn, cores[i]).detach();
      std::thread(SpinOn, cores[i]).detach();
    } else if (kind == "memory" && i % 2 == 0) {
      std::thread(ChurnPages, size_t{128} << 20).detach();
    } else if (kind == "hackbench" && i % 2 == 0) {
      StartChatter();
    }
  }
  std::cout << "ready" << std::endl;
  std::cin.ignore(std::numeric_limits<std::streamsize>::max());
  // The threads never end.
  _exit(0);
}

}  // namespace barlease::bench
