// The host's side of a loop on the GPU (protocol.h), for libbarlease and for Python.

#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "barlease/lease.h"
#include "clients/cpp/data_path/loop/engine.h"

namespace barlease::internal::loop {

// A CUDA call that waits for the whole GPU waits for about this long.
inline constexpr Duration kRelaunchPeriod = std::chrono::milliseconds(20);
// A launch ends by itself if its process has stood still for so long.
inline constexpr Duration kLaunchLife = std::chrono::seconds(2);

struct LoopSides {
  // That of a `latest` reader, and that of a writer which has been handed over.
  GpuStream input;
  GpuStream output;
  // The output's last frame.
  uint64_t written = 0;
  // It has no counts yet.
  GpuMeter meter;
};

// Any thread may call Stop and AwaitEnd. Only one at a time may make the other calls.
class GpuLoop {
 public:
  explicit GpuLoop(int ordinal);
  GpuLoop(const GpuLoop&) = delete;
  GpuLoop& operator=(const GpuLoop&) = delete;
  ~GpuLoop();

  // Makes it the model for the next Try, Start or Update.
  void Load(const auto& model) { loaded_ = MakeEngine(workshop_, model); }
  GpuSize size() const { return SizeOf(*workshop_.context); }
  // Answers frames that lie back to back, with the loop's own kernels, and then restores the state.
  std::vector<std::byte> Try(std::span<const std::byte> frames, uint64_t frame_bytes,
                             uint64_t answer_bytes);
  // The same for the graph that was loaded, with one ordinary launch for each frame.
  std::vector<std::byte> TryPlainly(const GraphModel& model, std::span<const std::byte> frames);
  // Returns once the loop runs.
  void Start(const LoopSides& sides);
  // The new model takes the old one's state, which must have the same sizes. Returns once the new
  // one runs, or false if the loop has ended instead.
  bool Update();
  // It does not wait. A frame that has arrived by now is still answered, if the output has room.
  void Stop();
  bool ended();
  // Returns whether the loop's kernels have ended. If they have failed, it throws the cause.
  bool AwaitEnd(Duration timeout);

 private:
  struct Running {
    std::unique_ptr<Engine> engine;
    Engine::Launcher launch;
  };

  Running Prepare();
  // The two threads. The second makes no CUDA call, as those can wait for the running launch.
  void KeepLaunching();
  void Watch();
  void LaunchUntilStopped(std::unique_lock<std::mutex>& lock);
  uint64_t started() const { return __atomic_load_n(&control_->started, __ATOMIC_ACQUIRE); }
  // Call it under `mutex_`.
  void Announce(uint64_t launch);

  Workshop workshop_;
  const std::shared_ptr<std::byte> pinned_;
  Control* const control_;
  std::optional<DeviceMemory> progress_;
  Ports ports_{};
  GpuPlacement placement_;
  std::unique_ptr<Engine> loaded_;
  Running running_;
  // It is destroyed before the members above, as it waits for the kernels, which use them.
  const Stream stream_;

  std::mutex mutex_;
  std::condition_variable changed_;
  // The launching thread swaps it with `running_`, and makes it null once the new model runs.
  Running* update_ = nullptr;
  bool stopping_ = false;
  bool ended_ = false;
  std::exception_ptr failure_;
  std::thread launcher_;
  std::thread watcher_;
};

}  // namespace barlease::internal::loop
