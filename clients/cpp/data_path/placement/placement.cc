#include "barlease/placement.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "barlease/channel.h"
#include "clients/cpp/data_path/fail.h"
#include "clients/cpp/data_path/kernels.h"
#include "clients/cpp/data_path/placement/protocol.h"

namespace barlease {
namespace {

namespace placing = internal::placement_protocol;

constexpr const char* kPlacementPtx =
#include "clients/cpp/data_path/placement/kernel_ptx.inc"
    ;

constexpr uint64_t kPlacesApart = 4096;
constexpr uint64_t kMostPlaces = 16;

unsigned WordsIn(uint64_t bytes) {
  return static_cast<unsigned>(std::clamp<uint64_t>(bytes / 8, 1, placing::kMostWords));
}

class Surveyor {
 public:
  explicit Surveyor(int ordinal)
      : context_(std::make_shared<internal::CudaContext>(ordinal)),
        multiprocessors_(context_->Attribute(cuda::kAttributeMultiprocessors)) {}

  // Returns the multiprocessors that are about as near as the nearest.
  std::vector<unsigned> Nearest(DevicePointer polled, uint64_t bytes) {
    std::array<uint32_t, GpuPlacement::kMost> cycles{};
    const internal::DeviceMemory results(stream_, std::as_bytes(std::span(cycles)));
    internal::Launch(
        stream_, module_.Find("BarleaseProbe"), {multiprocessors_, 32},
        placing::ProbeJob{polled.As<uint64_t>(), WordsIn(bytes), results.As<uint32_t>()});
    results.Read(std::as_writable_bytes(std::span(cycles)));
    // A multiprocessor that got no block is full.
    std::ranges::replace(cycles, 0U, UINT32_MAX);
    const uint64_t fewest = std::ranges::min(cycles);
    std::vector<unsigned> nearest;
    for (unsigned i = 0; i < cycles.size(); ++i) {
      if (cycles[i] <= fewest + fewest / 16) nearest.push_back(i);
    }
    return nearest;
  }

  GpuPlacement On(const std::vector<unsigned>& multiprocessors) const {
    GpuPlacement placement{.blocks = multiprocessors_};
    for (const unsigned each : multiprocessors) placement.Add(each);
    return placement;
  }

  // Sets the placement's round trip, to the mean of the middle half of the trips.
  void Time(const ChannelRoom& input, const ChannelRoom& output, Placement& placement) {
    using Clock = std::chrono::steady_clock;
    constexpr size_t kTrips = 400;
    // The second is for a GPU on which contexts take turns.
    constexpr Duration kLongest = std::chrono::milliseconds(2);
    constexpr Duration kLife = std::chrono::seconds(1);
    const unsigned words_in = WordsIn(input.channel_bytes);
    const unsigned words_out = WordsIn(output.channel_bytes);
    std::array<uint64_t, placing::kMostWords> words{};
    const auto fill = [&](const Window& window, uint64_t offset, unsigned count, uint64_t number) {
      std::fill_n(words.begin(), count, number);
      internal::StoreWords(window, offset, words.data(), count);
    };
    const auto clear = [&] {
      fill(input.window, placement.input_offset, words_in, 0);
      fill(output.window, placement.output_offset, words_out, 0);
      input.window.Flush();
      output.window.Flush();
    };
    clear();
    internal::Launch(
        stream_, module_.Find("BarleaseEcho"), {placement.gpu.blocks, 32},
        placing::EchoJob{input.gpu.pointer.As<uint64_t>() + placement.input_offset / 8,
                         output.gpu.pointer.As<uint64_t>() + placement.output_offset / 8, words_in,
                         words_out, placement.gpu, claim_.As<unsigned>(), ++launches_,
                         static_cast<uint64_t>(kLife.count())});
    std::vector<Duration> trips;
    for (Duration spent{}; trips.size() < kTrips && spent < kLongest;) {
      const uint64_t number = trips.size() + 1;
      // Each frame comes at another moment of the kernel's polling.
      for (const auto until = Clock::now() + Duration(number % 16 * 25); Clock::now() < until;) {
      }
      const auto start = Clock::now();
      fill(input.window, placement.input_offset, words_in, number);
      for (unsigned looks = 1; looks % 1024 != 0 || Clock::now() - start < kLife; ++looks) {
        internal::LoadWords(output.window, placement.output_offset, words.data(), words_out);
        if (std::count(words.begin(), words.begin() + words_out, number) == words_out) break;
      }
      trips.push_back(Clock::now() - start);
      // The first trip waits for the launch.
      if (number > 1) spent += trips.back();
    }
    fill(input.window, placement.input_offset, words_in, placing::kEndOfEcho);
    stream_.Wait();
    clear();
    std::ranges::sort(trips);
    const std::span middle = std::span(trips).subspan(trips.size() / 4, trips.size() / 2);
    placement.round_trip = {};
    for (const Duration trip : middle) placement.round_trip += trip;
    placement.round_trip /= static_cast<int64_t>(middle.size());
  }

 private:
  const std::shared_ptr<const internal::CudaContext> context_;
  const unsigned multiprocessors_;
  const internal::Module module_{context_, kPlacementPtx};
  const internal::Stream stream_{*context_};
  const internal::DeviceMemory claim_{stream_, sizeof(unsigned)};
  unsigned launches_ = 0;
};

void CheckInView(const GpuView& view, uint64_t offset, uint64_t length) {
  if (length < 8 || (view.pointer.value + offset) % 8 != 0) {
    internal::Fail(Reason::kBadSize,
                   "{} bytes at offset {} are no channel; give whole words of 8 bytes", length,
                   offset);
  }
  if (offset > view.length || length > view.length - offset) {
    internal::Fail(Reason::kRangePastEnd,
                   "{} bytes at offset {} do not fit in a GPU view of {}; lease a longer range",
                   length, offset, view.length);
  }
}

// Returns the number of places that the room has.
uint64_t PlacesIn(const ChannelRoom& room) {
  CheckInView(room.gpu, 0, room.channel_bytes);
  internal::ChannelWindow(room.window, room.channel_bytes, /*for_writing=*/true);
  const uint64_t length = std::min<uint64_t>(room.window.size(), room.gpu.length);
  return std::min((length - room.channel_bytes) / kPlacesApart + 1, kMostPlaces);
}

}  // namespace

GpuPlacement PlaceNear(const GpuView& polled, uint64_t offset, uint64_t length) {
  CheckInView(polled, offset, length);
  Surveyor surveyor(polled.ordinal);
  return surveyor.On(surveyor.Nearest({polled.pointer.value + offset}, length));
}

Placement FindPlacement(const ChannelRoom& input, const ChannelRoom& output) {
  const uint64_t input_places = PlacesIn(input);
  const uint64_t output_places = PlacesIn(output);
  Surveyor surveyor(input.gpu.ordinal);
  const auto nearest = [&](uint64_t offset) {
    return surveyor.Nearest({input.gpu.pointer.value + offset}, input.channel_bytes);
  };
  Placement best{.round_trip = Duration::max()};
  // Tries each of `count` changes to the best placement so far.
  const auto vary = [&](uint64_t count, const auto& change) {
    for (uint64_t i = 0; i < count; ++i) {
      Placement trial = best;
      change(trial, i);
      surveyor.Time(input, output, trial);
      if (trial.round_trip < best.round_trip) best = trial;
    }
  };
  const auto move_input = [&](Placement& trial, uint64_t i) {
    trial.input_offset = i * kPlacesApart;
    trial.gpu = surveyor.On(nearest(trial.input_offset));
  };
  // The output's best place depends on the multiprocessor, and so on the input's.
  vary(input_places, move_input);
  vary(output_places, [](Placement& trial, uint64_t i) { trial.output_offset = i * kPlacesApart; });
  vary(input_places, move_input);
  const std::vector<unsigned> near = nearest(best.input_offset);
  best.round_trip = Duration::max();
  vary(std::min<uint64_t>(near.size(), kMostPlaces),
       [&](Placement& trial, uint64_t i) { trial.gpu = surveyor.On({near[i]}); });
  return best;
}

}  // namespace barlease
