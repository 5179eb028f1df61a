#pragma once

#include <absl/strings/str_cat.h>

#include <optional>
#include <random>
#include <string>
#include <vector>

#include "barlease/session.h"

namespace barlease::internal {

// A buffer of the library's own, leased whole, and deleted with this object or the session.
class Scratch {
 public:
  // It has a CPU view, and a GPU view for the kernels of the GPU `ordinal`.
  Scratch(Session session, const std::string& device, int ordinal, uint64_t size,
          bool resident_loop)
      : buffer_(std::move(session), device, size),
        lease_(buffer_.session.Acquire({.buffer = buffer_.name,
                                        .access = Access::kExclusive,
                                        .views = {View::kCpu, View::kGpu},
                                        .gpu_ordinal = ordinal,
                                        .resident_loop = resident_loop})) {}

  const Lease& lease() const { return lease_; }

 private:
  struct Buffer {
    Buffer(Session owner, const std::string& device, uint64_t size)
        : session(std::move(owner)),
          name(absl::StrCat("copier-", absl::Hex(std::random_device()()),
                            absl::Hex(std::random_device()()))) {
      session.CreateBuffer(name, size, {.device = device, .transient = true});
    }
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;
    ~Buffer() {
      try {
        session.DeleteBuffer(name);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it goes with the session.
      }
    }

    const Session session;
    const std::string name;
  };

  const Buffer buffer_;
  const Lease lease_;
};

}  // namespace barlease::internal
