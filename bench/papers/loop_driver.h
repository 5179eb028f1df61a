// A driver's side of a controller that stays on the processor: one channel in, and some out.

#pragma once

#include "barlease/channel.h"
#include "bench/papers/processor.h"

namespace barlease::bench {

class LoopDriver {
 public:
  struct Layout {
    size_t frame_bytes = 0;
    // How many tokamak::Currents answer a frame.
    size_t answers = 1;
  };

  // `start` launches the controller on the two regions.
  template <class StartController>
  LoopDriver(const Processor& processor, const Layout& layout, StartController start)
      : processor_(processor),
        input_(processor, ChannelBytes(layout.frame_bytes, Format::kTagged), /*own=*/true),
        output_(processor, layout.answers * kAnswerStride, /*own=*/false),
        writer_(input_.window(), layout.frame_bytes) {
    for (size_t i = 0; i < layout.answers; ++i) {
      readers_.emplace_back(output_.window().Subwindow(i * kAnswerStride, kAnswerStride),
                            Start::kNext, tokamak::SpinTime());
    }
    start(input_.ForKernels(), output_.ForKernels());
  }
  LoopDriver(const LoopDriver&) = delete;
  LoopDriver& operator=(const LoopDriver&) = delete;

  // The controller ends before its memory goes.
  ~LoopDriver() {
    writer_.Close();
    try {
      processor_->Wait();
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch)
      // A kernel that has faulted has ended, and Trip has said that it does not answer.
    }
  }

  Duration Trip(const void* frame, tokamak::Currents* answers) {
    return Time([&] {
      writer_.Write(frame);
      for (auto& reader : readers_) {
        if (reader.Read(*answers++, tokamak::kPatience) != ReadStatus::kFrame)
          throw std::runtime_error("the controller does not answer");
      }
    });
  }

 private:
  const Processor& processor_;
  const Region input_;
  const Region output_;
  ByteChannelWriter<> writer_;
  std::vector<ChannelReader<tokamak::Currents>> readers_;
};

}  // namespace barlease::bench
