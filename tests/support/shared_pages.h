// For tests that run one side of a channel or a ring in another process, with no broker.

#pragma once

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstddef>
#include <system_error>
#include <utility>

namespace barlease::testing {

// Zeroed pages that a forked child shares.
class SharedPages {
 public:
  static size_t PageSize() { return static_cast<size_t>(sysconf(_SC_PAGESIZE)); }

  explicit SharedPages(size_t size)
      : size_(size),
        data_(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)) {
    if (data_ == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mmap");
  }
  SharedPages(const SharedPages&) = delete;
  SharedPages& operator=(const SharedPages&) = delete;
  ~SharedPages() { munmap(data_, size_); }

  std::byte* data() const { return static_cast<std::byte*>(data_); }

 private:
  size_t size_;
  void* data_;
};

// Runs `work` in a child, which is killed with this object.
class Forked {
 public:
  template <class Work>
  explicit Forked(Work work) : pid_(fork()) {
    if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "fork");
    if (pid_ != 0) return;
    // An exception must not take the child back into the test runner.
    [&]() noexcept { work(); }();
    _exit(0);
  }
  Forked(const Forked&) = delete;
  Forked& operator=(const Forked&) = delete;
  ~Forked() {
    if (pid_ > 0 && kill(pid_, SIGKILL) == 0) Wait();
  }

  // The exit status, or 128 plus the signal. Call it once.
  int Wait() {
    int status = 0;
    waitpid(std::exchange(pid_, 0), &status, 0);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  }

 private:
  pid_t pid_;
};

// This process is killed at its first store to `page`.
inline void DieOnStoreTo(std::byte* page) {
  std::signal(SIGSEGV, [](int) { raise(SIGKILL); });
  mprotect(page, SharedPages::PageSize(), PROT_READ);
}

}  // namespace barlease::testing
