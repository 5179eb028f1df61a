#include "clients/cpp/control_plane/gpu_choice.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>

namespace barlease::internal {

std::vector<HostGpu> ListHostGpus(const std::string& root) {
  std::error_code absent;
  const std::set<std::filesystem::path> folders(
      std::filesystem::directory_iterator(root + "/proc/driver/nvidia/gpus", absent), {});
  std::vector<HostGpu> gpus;
  for (const std::filesystem::path& folder : folders) {
    std::map<std::string, std::string> facts;
    std::ifstream file(folder / "information");
    for (std::string line; std::getline(file, line);) {
      const std::pair<std::string, std::string> fact = absl::StrSplit(line, ':');
      facts[fact.first] = std::string(absl::StripAsciiWhitespace(fact.second));
    }
    // A container, or a batch job, may open its own GPUs only.
    if (access((root + "/dev/nvidia" + facts["Device Minor"]).c_str(), R_OK | W_OK) == 0) {
      gpus.push_back({facts["GPU UUID"], facts["Model"]});
    }
  }
  return gpus;
}

std::vector<std::string> VisibleGpus(const std::vector<HostGpu>& host, const GpuChoice& choice) {
  const bool in_order = choice.by_pci_address || std::ranges::all_of(host, [&](const HostGpu& gpu) {
                          return gpu.model == host.front().model;
                        });
  const auto by_number = [&](size_t number) {
    return in_order && number < host.size() ? host[number].uuid : "";
  };
  std::vector<std::string> visible;
  if (!choice.visible) {
    for (size_t number = 0; number < host.size(); ++number) visible.push_back(by_number(number));
    return visible;
  }
  for (const absl::string_view word : absl::StrSplit(*choice.visible, ',', absl::SkipEmpty())) {
    // CUDA takes the start of a UUID too, if only one GPU has it.
    const auto named = [&](const HostGpu& gpu) { return absl::StartsWith(gpu.uuid, word); };
    if (size_t number = 0; absl::SimpleAtoi(word, &number)) {
      visible.push_back(by_number(number));
    } else if (std::ranges::count_if(host, named) == 1) {
      visible.push_back(std::ranges::find_if(host, named)->uuid);
    } else {
      visible.emplace_back(word);
    }
  }
  return visible;
}

}  // namespace barlease::internal
