#pragma once

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

namespace barlease {

// Loads the word at `address`, which is aligned to 4. Where a plain load would give SIGBUS, as in a
// window that has been revoked, it returns false.
inline bool TryLoad(const void* address) {
  // This wakes and moves no waiter, but first has the kernel compare the word.
  return syscall(SYS_futex, address, FUTEX_CMP_REQUEUE_PRIVATE, 0, nullptr, address, 0) >= 0 ||
         errno != EFAULT;
}

// Returns once this thread's stores to the write-combined page at `address` have arrived, so that
// the range's next holder cannot see them come late. The page may have been revoked.
inline void DrainStores(const void* address) {
  // The fence sends the stores on their way, and the load returns behind them.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  TryLoad(address);
}

// Owns a shared memory mapping, or none. A forked child does not inherit it.
class Mapping {
 public:
  Mapping() = default;
  // Empty, with errno set, on failure.
  Mapping(int fd, uint64_t offset, size_t length, bool writable) : length_(length) {
    void* address = mmap(nullptr, length, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, fd,
                         static_cast<off_t>(offset));
    if (address == MAP_FAILED) return;
    data_ = static_cast<std::byte*>(address);
    if (madvise(address, length, MADV_DONTFORK) != 0) Reset();
  }
  Mapping(Mapping&& other) noexcept { *this = std::move(other); }
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(length_, other.length_);
    return *this;
  }
  ~Mapping() { Reset(); }

  explicit operator bool() const { return data_ != nullptr; }
  std::byte* data() const { return data_; }
  size_t size() const { return length_; }

  // Leaves errno as it was.
  void Reset() {
    const int saved = errno;
    if (data_ != nullptr) munmap(std::exchange(data_, nullptr), length_);
    errno = saved;
  }
  // The first byte. The last copy unmaps.
  std::shared_ptr<std::byte> Share() && {
    const auto owner = std::make_shared<Mapping>(std::move(*this));
    return {owner, owner->data()};
  }
  // For a forked child, where these addresses may by now belong to something else.
  void Forget() { data_ = nullptr; }

 private:
  std::byte* data_ = nullptr;
  size_t length_ = 0;
};

}  // namespace barlease
