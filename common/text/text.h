// Sizes, durations and names as people type and read them.

#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace barlease::text {

// Ends a sentence that refuses a size or a duration.
inline constexpr std::string_view kSizeForms =
    "write whole bytes below 2^64, like 4096, 0x1000, 64K or 2MiB (K, M, G and T count in 1024s)";
inline constexpr std::string_view kDurationForms = "write it with a unit, like 250ms, 5s or 2m";

// "64K", "64KB" and "64 KiB" are all 65536, in either case. "1.5M" is fine; "0.3K" is not, as it
// is no whole number of bytes.
std::optional<uint64_t> ParseSize(std::string_view input);
// "2 MiB", "1.5 GiB", "100 B". At most two decimals.
std::string FormatSize(uint64_t bytes);

// Never negative or infinite.
std::optional<std::chrono::nanoseconds> ParseDuration(std::string_view input);

// "3B:00.0", as lspci writes it, and nvidia-smi's "00000000:3B:00.0" are both "0000:3b:00.0".
std::optional<std::string> ParsePciAddress(std::string_view input);

struct PciSlot {
  uint32_t domain = 0;
  uint32_t bus = 0;
  uint32_t device = 0;
  uint32_t function = 0;

  static std::optional<PciSlot> Parse(std::string_view input);
  std::string Format() const;
};

// `input` in double quotes, cut to a readable length, with nothing left that a terminal or a log
// would act on.
std::string Quote(std::string_view input);

}  // namespace barlease::text
