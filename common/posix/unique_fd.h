#pragma once

#include <utility>

namespace barlease {

// Owns a file descriptor, or none.
class UniqueFd {
 public:
  UniqueFd() = default;
  // A negative `fd`, as a failed system call returns, gives an empty object.
  explicit UniqueFd(int fd) : fd_(fd) {}
  UniqueFd(UniqueFd&& other) noexcept : fd_(other.Release()) {}
  UniqueFd& operator=(UniqueFd&& other) noexcept {
    Reset(other.Release());
    return *this;
  }
  ~UniqueFd() { Reset(); }

  explicit operator bool() const { return fd_ >= 0; }
  int get() const { return fd_; }
  int Release() { return std::exchange(fd_, -1); }
  // Leaves errno as it was.
  void Reset(int fd = -1);
  // A close-on-exec copy of `fd`; empty, with errno set, on failure.
  static UniqueFd Duplicate(int fd);

 private:
  int fd_ = -1;
};

}  // namespace barlease
