// A model that stays on the GPU, and answers each frame of one stream with a frame of another:
//
//   barlease::DenseModel gains{.layers = {{96, 64, weights}}, .output_type = "int16"};
//   barlease::Loop loop(session, gains, "adc", "dac");
//   while (loop.Wait(1s) == barlease::StreamStatus::kTimedOut) loop.Update(Retuned(gains));
//
// docs/loops.md describes loops.

#pragma once

#include <memory>

#include "barlease/models.h"
#include "barlease/stream.h"

namespace barlease {

enum class LoopWay { kFused, kGraph, kCpu };

struct LoopOptions {
  // These three are as for the output's StreamWriter.
  std::string device = "host";
  bool transient = false;
  std::optional<Duration> patience = std::nullopt;
  // A frame that takes longer, from its arrival to its answer, counts as a missed deadline.
  std::optional<Duration> deadline = std::nullopt;
  // How long to wait for the input to exist, and for an earlier writer of the output to go.
  Duration wait{};
  // A dense model runs on a CPU thread if both streams are on `host`, unless this is set.
  bool on_gpu = false;
  // The GPU that runs the model, as for a lease. Absent: the input's, or the current one.
  std::optional<int> gpu_ordinal = std::nullopt;
};

// It reads the newest frame of `input`, creates `output`, and counts into a meter of that name.
// Each answer has its frame's time. Any thread may call it.
class BARLEASE_API Loop {
 public:
  // On a GPU, each first checks its answers to a few frames against those of the model run the
  // ordinary way, and throws InvalidArgumentError if they differ.
  Loop(const Session& session, const DenseModel& model, const std::string& input,
       const std::string& output, const LoopOptions& options = {});
  Loop(const Session& session, const GraphModel& model, const std::string& input,
       const std::string& output, const LoopOptions& options = {});
  Loop(Loop&& other) noexcept;
  Loop& operator=(Loop&& other) noexcept;
  // Without a Close, the output's readers are told that its writer is lost.
  ~Loop();

  LoopWay way() const;
  uint64_t answered() const;
  // How many frames it was too slow for.
  uint64_t missed() const;

  // Changes the model between two frames. The frames that arrive after it returns get the new one.
  // Dense layers must have the same sizes, types and activations. A graph takes over the state,
  // whose parts must have the same sizes, and the old graph's memory is then free. A new graph is
  // not checked, as it may share memory with the one that runs.
  void Update(const DenseModel& model);
  void Update(const GraphModel& model);

  // Waits for the loop's end. Returns kClosed after Close or once the input is closed, kWriterLost
  // once the input's writer has died, or kTimedOut. It throws the cause of any other end.
  StreamStatus Wait(Duration timeout) const;
  // Ends the loop, closes the output and releases both streams.
  void Close();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace barlease
