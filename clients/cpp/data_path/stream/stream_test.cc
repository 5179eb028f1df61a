#include <sys/mman.h>

#include "clients/cpp/data_path/stream/reading.h"
#include "clients/cpp/data_path/stream/writing.h"
#include "common/posix/unique_fd.h"
#include "tests/support/shared_pages.h"
#include "tests/support/vectors.h"

namespace barlease::internal {
namespace {

// A stream with no broker. Its sides share one set of pages.
struct LoneStream {
  explicit LoneStream(const StreamGeometry& geometry)
      : geometry(geometry),
        memory(geometry.size_bytes()),
        window(memory.data(), geometry.size_bytes(), true, false) {
    for (const StreamPage page :
         {StreamPage::kBoard, StreamPage::kBell, StreamPage::kGate, StreamPage::kReport}) {
      const UniqueFd file(memfd_create("page", MFD_CLOEXEC));
      REQUIRE(ftruncate(file.get(), kStreamPageBytes) == 0);
      pages.Map(page, file.get(), /*writable=*/true);
    }
    pages.report().place = 1;
    Recover();
    reader.emplace(window, geometry, ReaderPolicy::kLossy, pages);
  }
  void Recover() { writer.emplace(window, geometry, pages, std::nullopt); }

  const StreamGeometry geometry;
  const testing::SharedPages memory;
  const Window window;
  StreamPages pages{1, 0};
  std::optional<StreamWriting> writer;
  std::optional<StreamReading> reader;
};

class StreamPlayer {
 public:
  void Play(testing::VectorStep step) {
    const std::string verb = step.Word();
    FrameInfo frame;
    if (verb == "stream") {
      StreamGeometry geometry{step.Number(), static_cast<uint32_t>(step.Number()),
                              static_cast<uint32_t>(step.Number())};
      const std::string layout = step.Word();
      geometry.tagged = layout == "tagged";
      geometry.row_bytes = layout == "varying" ? 1 : 0;
      REQUIRE(geometry.size_bytes() == step.Number());
      stream_ = std::make_shared<LoneStream>(geometry);
    } else if (verb == "write") {
      const std::vector<std::byte> bytes = step.Hex();
      const auto time_ns = static_cast<int64_t>(step.Number());
      stream_->writer->Write(bytes, {time_ns, step.Hex()});
    } else if (verb == "close") {
      stream_->writer->Close();
    } else if (verb == "recover") {
      stream_->Recover();
    } else if (verb == "at" || verb == "put") {
      std::byte* const at = stream_->memory.data() + step.Number();
      const std::vector<std::byte> bytes = step.Hex();
      if (verb == "put") std::ranges::copy(bytes, at);
      CHECK(std::vector(at, at + bytes.size()) == bytes);
    } else if (verb == "read") {
      REQUIRE(stream_->reader->Find(/*in_place=*/false, frame) == StreamStatus::kOk);
      const std::byte* const at =
          stream_->memory.data() + stream_->reader->slots().BytesOf(frame.number);
      CHECK(frame.number == step.Number());
      CHECK(std::vector(at, at + frame.length) == step.Hex());
      CHECK(frame.time_ns == static_cast<int64_t>(step.Number()));
      CHECK(std::ranges::equal(frame.meta, step.Hex()));
      CHECK(stream_->reader->Finish());
    } else {
      CHECK(stream_->reader->Find(/*in_place=*/false, frame) ==
            (verb == "none" ? StreamStatus::kTimedOut : StreamStatus::kClosed));
    }
  }

 private:
  std::shared_ptr<LoneStream> stream_;
};

TEST_CASE("a stream's bytes are those of the test vectors") {
  testing::PlayVectors("stream_vectors.txt", StreamPlayer());
}

TEST_CASE("a stream's writer rings the bell only while a reader sleeps") {
  LoneStream stream({.frame_bytes = 1, .slots = 4});
  const std::array frame = {std::byte{1}};
  const std::atomic<uint32_t>& bell = stream.pages.bell().word;
  stream.writer->Write(frame, {});
  CHECK(bell == 0);
  stream.reader->SleepForFrame(std::chrono::microseconds(1));
  stream.writer->Write(frame, {});
  stream.writer->Write(frame, {});
  CHECK(bell == 2);
}

TEST_CASE("a slot's extents are cut from the buffer's and fitted to the engine") {
  const StreamGeometry geometry{.frame_bytes = 0x1800, .slots = 2};
  const std::vector<BusExtent> whole = {{BusAddress{0x10000}, 0x5000},
                                        {BusAddress{0x80000}, 0x1000}};
  using Extents = std::vector<BusExtent>;
  CHECK(ExtentsOfSlot(geometry, 0, whole, {.max_extents = 1}) ==
        Extents{{BusAddress{0x12000}, 0x1800}});
  CHECK(ExtentsOfSlot(geometry, 1, whole, {}) ==
        Extents{{BusAddress{0x14000}, 0x1000}, {BusAddress{0x80000}, 0x800}});
  CHECK(
      ExtentsOfSlot(geometry, 0, whole, {.max_extent_bytes = 0x1234, .alignment_bytes = 0x1000}) ==
      Extents{{BusAddress{0x12000}, 0x1000}, {BusAddress{0x13000}, 0x800}});
  CHECK_THROWS_AS(ExtentsOfSlot(geometry, 1, whole, {.max_extents = 1}), UnsupportedError);
  CHECK_THROWS_AS(ExtentsOfSlot(geometry, 0, whole, {.alignment_bytes = 0x4000}), UnsupportedError);
  CHECK_THROWS_AS(ExtentsOfSlot(geometry, 2, whole, {}), InvalidArgumentError);
}

}  // namespace
}  // namespace barlease::internal
