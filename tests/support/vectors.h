// Reads the files of test vectors that all clients share.

#pragma once

#include <cstddef>
#include <cstdint>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "tests/support/testing.h"

namespace barlease::testing {

// One line, taken word by word.
class VectorStep {
 public:
  explicit VectorStep(const std::string& line) : words_(line) {}

  std::string Word() {
    std::string word;
    words_ >> word;
    return word;
  }
  uint64_t Number() { return std::stoull(Word(), nullptr, 16); }
  std::vector<std::byte> Hex() {
    const std::string text = Word();
    std::vector<std::byte> bytes;
    for (size_t i = 0; i + 1 < text.size(); i += 2) {
      bytes.push_back(static_cast<std::byte>(std::stoi(text.substr(i, 2), nullptr, 16)));
    }
    return bytes;
  }

 private:
  std::istringstream words_;
};

// Calls `player.Play` with each step of tests/`name`.
template <class Player>
void PlayVectors(const std::string& name, Player player) {
  std::ifstream file(BARLEASE_VECTORS "/" + name);
  REQUIRE(file.is_open());
  for (std::string line; std::getline(file, line);) {
    INFO(line);
    if (!line.empty() && line[0] != '#') player.Play(VectorStep(line));
  }
}

}  // namespace barlease::testing
