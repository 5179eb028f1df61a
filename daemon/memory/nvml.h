#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace barlease::memory {

// What barlease asks NVIDIA's management library about one GPU. It is loaded at run time, and
// never unloaded.
class Nvml {
 public:
  // Empty if the library is absent or does not know the GPU. It touches no other GPU.
  static std::optional<Nvml> Open(const std::string& pci_address);

  std::string Uuid() const;
  std::optional<uint64_t> Bar1Used() const;

 private:
  template <class... Args>
  bool Call(const char* symbol, Args... args) const;

  void* library_ = nullptr;
  void* device_ = nullptr;
};

}  // namespace barlease::memory
