#include "barlease/loop.h"

#include <future>

#include "barlease/meter.h"
#include "clients/cpp/control_plane/loop/model_check.h"
#include "clients/cpp/data_path/fork.h"
#include "clients/cpp/data_path/thread.h"

namespace barlease {
namespace {

using internal::loop::CpuModel;

// A loop on the CPU looks this often whether it should end.
constexpr Duration kLongestWait = std::chrono::milliseconds(20);

std::vector<uint64_t> SizesOf(const std::vector<GraphState>& state) {
  std::vector<uint64_t> sizes;
  sizes.reserve(state.size());
  for (const GraphState& part : state) sizes.push_back(part.bytes);
  return sizes;
}

}  // namespace

class __attribute__((visibility("hidden"))) Loop::Impl {
 public:
  struct LoopMeter : Meter {
    using Meter::count;
    using Meter::Meter;
  };

  Impl(const Session& session, const std::string& input, const LoopOptions& options, bool is_graph)
      : reader_(std::in_place, session, input,
                StreamReaderOptions{.policy = ReaderPolicy::kLatest, .wait = options.wait}),
        input_(reader_->info()) {
    if (input_.description.variable_length) {
      internal::Fail(Reason::kViewUnsupported,
                     "the frames of \"{}\" vary in length; give a loop frames of one shape",
                     input_.name);
    }
    way = is_graph ? LoopWay::kGraph : LoopWay::kFused;
    if (!is_graph && !options.on_gpu && input_.device == "host" && options.device == "host") {
      way = LoopWay::kCpu;
      return;
    }
    // The broker must hear of a resident loop as the lease is made.
    reader_->Close();
    reader_.emplace(session, input,
                    StreamReaderOptions{.policy = ReaderPolicy::kLatest,
                                        .element_type = input_.description.element_type,
                                        .shape = input_.description.shape,
                                        .lease = {.views = {View::kGpu},
                                                  .gpu_ordinal = options.gpu_ordinal,
                                                  .resident_loop = true}});
    gpu_.emplace(reader_->lease().gpu_view().ordinal);
  }
  Impl(const Impl&) = delete;
  Impl& operator=(const Impl&) = delete;
  ~Impl() { End(Ending::kAbandon); }

  void Load(const DenseModel& model) {
    cpu_model_ = std::make_shared<CpuModel>(model, input_);
    answers_ = cpu_model_->answers();
    answer_bytes_ = cpu_model_->answer_bytes();
    if (gpu_) LoadAndCheck(*gpu_, *cpu_model_, input_);
  }

  void Load(const GraphModel& model) {
    answers_ = {.element_type = model.output_type, .shape = model.output_shape};
    answer_bytes_ = model.output_bytes;
    state_sizes_ = SizesOf(model.state);
    CheckFits(model);
    LoadAndCheck(*gpu_, model, input_);
  }

  void Start(const Session& session, const std::string& output, const LoopOptions& options) {
    const int ordinal = gpu_ ? reader_->lease().gpu_view().ordinal : 0;
    LeaseSpec lease;
    if (gpu_) lease = {.views = {View::kGpu}, .gpu_ordinal = ordinal};
    if (input_.name == output || input_.name == session.tenant() + "/" + output)
      internal::Fail(Reason::kBadRequest, "\"{}\" is the input; give the output a new name",
                     output);
    meter.emplace(session, output.substr(output.find('/') + 1), options.deadline);
    writer_.emplace(session, output, answers_,
                    StreamWriterOptions{options.device, options.transient, options.patience, lease,
                                        options.wait});
    if (writer_->info().frame_bytes != answer_bytes_) {
      internal::Fail(Reason::kBadSize,
                     "the output's type and shape take {} bytes, and output_bytes is {}; make the "
                     "two agree",
                     writer_->info().frame_bytes, answer_bytes_);
    }
    had_writer_ = reader_->info().writer == WriterState::kLive;
    if (gpu_)
      gpu_->Start({reader_->gpu_stream(), writer_->gpu_stream(), writer_->written(),
                   meter->OnGpu(ordinal)});
    auto run = std::make_shared<std::packaged_task<StreamStatus()>>([this] { return Run(); });
    outcome = run->get_future();
    thread_ = internal::StartThread([run] { (*run)(); });
  }

  void Update(const DenseModel& model) {
    if (way == LoopWay::kGraph) RefuseUpdate("the loop runs a graph; give a graph");
    const auto fresh = std::make_shared<CpuModel>(model, input_);
    const std::lock_guard lock(model_mutex_);
    CheckRunning();
    if (!fresh->HasShapeOf(*cpu_model_))
      RefuseUpdate("the new model has other sizes, types or activations; give the same");
    if (gpu_) UpdateOnGpu(fresh->fused());
    cpu_model_ = fresh;
  }

  void Update(const GraphModel& model) {
    if (way != LoopWay::kGraph) RefuseUpdate("the loop runs dense layers; give dense layers");
    CheckFits(model);
    if (model.output_type != answers_.element_type || model.output_shape != answers_.shape ||
        model.output_bytes != answer_bytes_ || SizesOf(model.state) != state_sizes_)
      RefuseUpdate("the new graph's answers or state have other types or sizes; give the same");
    const std::lock_guard lock(model_mutex_);
    CheckRunning();
    UpdateOnGpu(model);
  }

  enum class Ending { kNone, kClose, kAbandon };
  void End(Ending how) {
    std::call_once(ended_, [&] {
      ending_ = how;
      if (thread_.joinable()) thread_.join();
    });
  }

  LoopWay way = LoopWay::kCpu;
  std::optional<LoopMeter> meter;
  std::shared_future<StreamStatus> outcome;

 private:
  [[noreturn]] static void RefuseUpdate(const char* why) {
    internal::Fail(Reason::kBadRequest, why);
  }

  void CheckFits(const GraphModel& model) const {
    if (model.input_bytes == input_.frame_bytes && model.output_bytes != 0) return;
    internal::Fail(Reason::kBadSize,
                   "the graph takes {} bytes and gives {}, and the frames of \"{}\" have {}; set "
                   "input_bytes and output_bytes, and make the first agree",
                   model.input_bytes, model.output_bytes, input_.name, input_.frame_bytes);
  }

  void CheckRunning() const {
    if (!running_) internal::Fail(Reason::kWrongState, "the loop has ended; start a new one");
  }

  void UpdateOnGpu(const auto& model) {
    gpu_->Load(model);
    running_ = gpu_->Update();
    CheckRunning();
  }

  // Absent while the loop goes on. A writer that had gone before the loop began does not end it.
  std::optional<StreamStatus> InputsEnd() {
    const WriterState state = reader_->writer();
    had_writer_ = had_writer_ || state == WriterState::kLive || meter->count(kMeterRead) != 0;
    if (!had_writer_ || state == WriterState::kLive) return std::nullopt;
    return state == WriterState::kClosed ? StreamStatus::kClosed : StreamStatus::kWriterLost;
  }

  // The thread's body. It lets go of the streams however the loop ends.
  StreamStatus Run() {
    const auto let_go = [this](void*) {
      if (gpu_) gpu_->Stop();
      const std::lock_guard lock(model_mutex_);
      running_ = false;
      gpu_.reset();
      writer_.reset();
      reader_.reset();
    };
    const std::unique_ptr<void, decltype(let_go)> at_the_end(this, let_go);
    const StreamStatus status = gpu_ ? TendGpu() : RunOnCpu();
    if (ending_ == Ending::kNone) CountTheUnanswered();
    if (status == StreamStatus::kClosed && ending_ != Ending::kAbandon) {
      writer_->Close();
      reader_->Close();
    }
    return status;
  }

  std::shared_ptr<CpuModel> CurrentModel() {
    const std::lock_guard lock(model_mutex_);
    return cpu_model_;
  }

  // The input's last frames get no answer if the output has no room. Behind a kernel, the reader
  // here is still where the loop began.
  void CountTheUnanswered() {
    FrameInfo frame;
    StreamSlot slot;
    if (reader_->Borrow(frame, slot, {}) == StreamStatus::kOk &&
        reader_->Return() == StreamStatus::kOk)
      ++read_;
    const uint64_t counted = meter->count(kMeterWritten) + meter->count(kMeterDropped);
    meter->CountDropped(std::max(read_ + reader_->missed(), counted) - counted);
  }

  StreamStatus TendGpu() {
    std::optional<StreamStatus> end;
    while (ending_ == Ending::kNone && !gpu_->AwaitEnd(std::chrono::milliseconds(2))) {
      // A transient stream is deleted with its writer, so that writer's end comes first.
      const bool has_input = reader_->lease().state() == LeaseState::kActive;
      end = InputsEnd();
      if (end) break;
      if (!has_input) reader_->lease().CheckActive();
      writer_->lease().CheckActive();
    }
    gpu_->Stop();
    gpu_->AwaitEnd(Duration::max());
    return end.value_or(StreamStatus::kClosed);
  }

  StreamStatus RunOnCpu() {
    std::vector<std::byte> frame(input_.frame_bytes);
    std::vector<std::byte> answer(answer_bytes_);
    while (ending_ == Ending::kNone) {
      writer_->lease().CheckActive();
      FrameInfo info;
      const StreamStatus status = reader_->Read(frame, info, kLongestWait);
      const std::optional<StreamStatus> end = InputsEnd();
      if (status == StreamStatus::kClosed || status == StreamStatus::kWriterLost) {
        if (end) return *end;
        std::ignore = reader_->AwaitWriter(kLongestWait);
      }
      if (status != StreamStatus::kOk) continue;
      meter->Begin();
      ++read_;
      CurrentModel()->Answer(frame.data(), answer.data());
      while (writer_->Write(answer, kLongestWait, {info.time_ns}) != StreamStatus::kOk) {
        if (ending_ != Ending::kNone) return StreamStatus::kClosed;
        if (const std::optional<StreamStatus> late = InputsEnd()) return *late;
      }
      meter->End();
      meter->CountDropped(reader_->missed() - meter->count(kMeterDropped));
      meter->CountRead();
      meter->CountWritten();
    }
    return StreamStatus::kClosed;
  }

  std::optional<StreamReader> reader_;
  std::optional<StreamWriter> writer_;
  const StreamInfo input_;
  StreamDescription answers_;
  uint64_t answer_bytes_ = 0;
  std::vector<uint64_t> state_sizes_;
  bool had_writer_ = false;
  // How many frames `reader_` itself has read.
  uint64_t read_ = 0;

  // It guards the next three. Only the loop's thread destroys `gpu_`, so that thread reads it
  // freely.
  std::mutex model_mutex_;
  bool running_ = true;
  std::shared_ptr<CpuModel> cpu_model_;
  // It is destroyed before the streams and the meter, which its kernels use.
  std::optional<internal::loop::GpuLoop> gpu_;

  std::atomic<Ending> ending_ = Ending::kNone;
  std::once_flag ended_;
  std::thread thread_;
};

Loop::Loop(const Session& session, const DenseModel& model, const std::string& input,
           const std::string& output, const LoopOptions& options)
    : impl_(std::make_unique<Impl>(session, input, options, /*is_graph=*/false)) {
  impl_->Load(model);
  impl_->Start(session, output, options);
}

Loop::Loop(const Session& session, const GraphModel& model, const std::string& input,
           const std::string& output, const LoopOptions& options)
    : impl_(std::make_unique<Impl>(session, input, options, /*is_graph=*/true)) {
  impl_->Load(model);
  impl_->Start(session, output, options);
}

Loop::Loop(Loop&& other) noexcept = default;
Loop& Loop::operator=(Loop&& other) noexcept = default;

Loop::~Loop() {
  // A forked child does not have the loop's threads.
  if (internal::InForkedChild()) std::ignore = impl_.release();
}

LoopWay Loop::way() const { return impl_->way; }
uint64_t Loop::answered() const { return impl_->meter->count(kMeterWritten); }
uint64_t Loop::missed() const { return impl_->meter->count(kMeterDropped); }

void Loop::Update(const DenseModel& model) {
  internal::CheckNotForked();
  impl_->Update(model);
}

void Loop::Update(const GraphModel& model) {
  internal::CheckNotForked();
  impl_->Update(model);
}

StreamStatus Loop::Wait(Duration timeout) const {
  internal::CheckNotForked();
  const std::shared_future<StreamStatus> outcome = impl_->outcome;
  const bool ended = outcome.wait_for(std::min<Duration>(timeout, std::chrono::years(10))) ==
                     std::future_status::ready;
  return ended ? outcome.get() : StreamStatus::kTimedOut;
}

void Loop::Close() {
  internal::CheckNotForked();
  impl_->End(Impl::Ending::kClose);
}

}  // namespace barlease
