// Counting what is in use. Whatever uses a resource holds a Charge, which refunds itself, so no
// error path has to. Accounts know no limits: a reload changes those under standing charges.

#pragma once

#include <atomic>
#include <cstdint>
#include <utility>

namespace barlease::core {

class Charge {
 public:
  Charge() = default;
  Charge(Charge&& other) noexcept { *this = std::move(other); }
  Charge& operator=(Charge&& other) noexcept {
    std::swap(used_, other.used_);
    std::swap(amount_, other.amount_);
    return *this;
  }
  ~Charge() {
    if (used_ != nullptr) *used_ -= amount_;
  }

  explicit operator bool() const { return used_ != nullptr; }
  uint64_t amount() const { return amount_; }

 private:
  friend class Account;
  Charge(std::atomic<uint64_t>& used, uint64_t amount) : used_(&used), amount_(amount) {}

  std::atomic<uint64_t>* used_ = nullptr;
  uint64_t amount_ = 0;
};

// Thread-safe. It must outlive its charges.
class Account {
 public:
  uint64_t used() const { return used_; }

  // An empty charge if the use would pass `limit`.
  [[nodiscard]] Charge Take(uint64_t amount, uint64_t limit = UINT64_MAX) {
    uint64_t used = used_;
    do {
      if (amount > limit || used > limit - amount) return {};
    } while (!used_.compare_exchange_weak(used, used + amount));
    return {used_, amount};
  }

 private:
  std::atomic<uint64_t> used_ = 0;
};

}  // namespace barlease::core
