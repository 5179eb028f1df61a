// The C++ side of tests/python/stream_soak_test.py, which gives the rules.

#include <unistd.h>
#include <algorithm>

#include <cstring>
#include <iostream>
#include <numeric>

#include "barlease/stream.h"

namespace barlease {
namespace {

void Expect(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(what);
}

std::span<uint64_t> WordsOf(const Window& window) {
  return {reinterpret_cast<uint64_t*>(window.data()), window.size() / 8};
}

bool IsFrame(std::span<const uint64_t> words, const FrameInfo& frame) {
  uint64_t expected = frame.number * frame.time_ns;
  return std::ranges::all_of(words, [&](uint64_t word) { return word == expected++; }) &&
         std::ranges::equal(frame.meta,
                            std::as_bytes(std::span(&frame.number, frame.number % 5 == 0 ? 1 : 0)));
}

[[noreturn]] void WriteForEver(const Session& session, const std::string& name) {
  StreamWriter writer(session, name, {}, {.wait = std::chrono::minutes(1)});
  std::vector<uint64_t> words(writer.info().frame_bytes / 8);
  const pid_t pid = getpid();
  std::cout << "ready" << std::endl;
  for (uint64_t number = writer.written() + 1;; ++number) {
    const FrameNotes notes{pid, std::as_bytes(std::span(&number, number % 5 == 0 ? 1 : 0))};
    if (number % 3 != 0) {
      std::iota(words.begin(), words.end(), number * pid);
      Expect(writer.Write(std::as_bytes(std::span(words)), Duration::max(), notes) ==
                 StreamStatus::kOk,
             "write");
      continue;
    }
    StreamSlot slot;
    Expect(writer.Reserve(slot, Duration::max()) == StreamStatus::kOk, "reserve");
    std::iota(WordsOf(slot.window).begin(), WordsOf(slot.window).end(), slot.number * pid);
    writer.Publish(std::nullopt, notes);
  }
}

void ReadUntilClosed(const Session& session, const std::string& name, ReaderPolicy policy) {
  using enum StreamStatus;
  StreamReader reader(session, name, {.policy = policy, .element_type = "uint64"});
  std::vector<uint64_t> words(reader.info().frame_bytes / 8);
  std::cout << "ready" << std::endl;
  uint64_t read = 0;
  uint64_t before_first = 0;
  uint64_t last = 0;
  for (StreamStatus status = kOk; status != kClosed;) {
    FrameInfo frame;
    StreamSlot slot;
    bool right = false;
    if (read % 3 != 0) {
      status = reader.Read(std::as_writable_bytes(std::span(words)), frame, Duration::max());
      right = status == kOk && IsFrame(words, frame);
    } else if (status = reader.Borrow(frame, slot, Duration::max()); status == kOk) {
      right = IsFrame(WordsOf(slot.window), frame);
      status = reader.Return();
    }
    if (status == kWriterLost) std::ignore = reader.AwaitWriter(Duration::max());
    if (status == kWriterLost || status == kClosed || status == kOverrun) continue;
    Expect(status == kOk && right, "a wrong frame");
    const uint64_t counted = ++read + reader.missed();
    if (read == 1) before_first = frame.number - counted;
    Expect(frame.number > last && frame.number == before_first + counted, "a wrong count");
    last = frame.number;
  }
  std::cout << read << " " << reader.missed() << " " << last << std::endl;
}

}  // namespace
}  // namespace barlease

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv, argv + argc);
  const barlease::Session session;
  if (words.at(2) == "writer") barlease::WriteForEver(session, words[1]);
  barlease::ReadUntilClosed(session, words[1],
                            barlease::ValueNamed<barlease::ReaderPolicy>(words[2]));
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
