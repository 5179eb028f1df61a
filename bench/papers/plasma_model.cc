#include "bench/papers/plasma_model.h"

#include <algorithm>
#include <numbers>
#include <span>

namespace barlease::bench {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;
constexpr double kGrowthPerSecond = 4e3;
constexpr double kCouplingPerSecond = kGrowthPerSecond / 2;
constexpr double kDriftSeconds = 1.5e-3;
// A late answer delays the next sample.
constexpr double kSampleSeconds = 5e-6;
constexpr double kCountsOfOne = 8000;
constexpr int kNoiseCounts = 40;
constexpr size_t kSettlingFrames = 200;

double MedianOfField(std::span<const Moment> moments, double Moment::* field) {
  std::vector<double> values;
  values.reserve(moments.size());
  for (const Moment& moment : moments) values.push_back(moment.*field);
  std::ranges::sort(values);
  return values.at(values.size() / 2);
}

}  // namespace

double PlasmaModel::Hertz() const { return 8e3 + 4e3 * std::sin(kTurn * now_ / kDriftSeconds); }

void PlasmaModel::Advance(double seconds, std::complex<double> drive) {
  const auto steps = static_cast<uint64_t>(std::ceil(seconds / 1e-6));
  for (uint64_t i = 0; i < steps; ++i) {
    const double step = seconds / static_cast<double>(steps);
    const std::complex<double> rate(kGrowthPerSecond * (1 - std::norm(mode_)), kTurn * Hertz());
    // The drive acts in the middle of the step.
    const std::complex<double> half = std::exp(rate * (step / 2));
    mode_ = (mode_ * half + drive * step) * half;
    now_ += step;
  }
}

std::vector<Moment> PlasmaModel::Shoot(const ShotSettings& settings) {
  std::vector<Moment> moments;
  std::complex<double> drive = 0;
  for (size_t frame = 0; frame < kSettlingFrames + settings.frames; ++frame) {
    Sensing sensing{.time_ns = static_cast<uint32_t>(std::llround(now_ * 1e9)),
                    .phase_radians = static_cast<float>(settings.phase_degrees * kTurn / 360),
                    .lead_seconds = static_cast<float>(settings.lead_seconds)};
    const auto seen = static_cast<std::complex<float>>(mode_ * kCountsOfOne);
    sensors_.Spread({seen.real(), seen.imag()}, sensing.samples.sensor);
    for (int16_t& sample : sensing.samples.sensor) {
      const int noise = static_cast<int>(noise_() % (2 * kNoiseCounts + 1)) - kNoiseCounts;
      sample = static_cast<int16_t>(sample + noise);
    }

    tokamak::Currents currents;
    const double delay = std::chrono::duration<double>(controller_(sensing, currents)).count();
    Advance(delay, drive);
    const Phasor counts = coils_.Measure(currents.coil);
    const std::complex<double> field = std::complex<double>(counts.x, counts.y) / kCountsOfOne;
    if (settings.feedback) drive = kCouplingPerSecond * field;
    if (frame >= kSettlingFrames)
      moments.push_back({now_, Hertz(), std::arg(mode_ * std::conj(field)), std::abs(mode_)});
    Advance(std::max(0.0, kSampleSeconds - delay), drive);
  }
  return moments;
}

double RecoverDelaySeconds(std::vector<Moment> moments) {
  constexpr size_t kBins = 16;
  std::ranges::sort(moments, {}, &Moment::hertz);
  double x = 0;
  double y = 0;
  double xx = 0;
  double xy = 0;
  for (size_t i = 0; i < kBins; ++i) {
    const auto bin = std::span(moments).subspan(i * moments.size() / kBins, moments.size() / kBins);
    const double omega = kTurn * MedianOfField(bin, &Moment::hertz);
    const double lag = MedianOfField(bin, &Moment::lag_radians);
    x += omega;
    y += lag;
    xx += omega * omega;
    xy += omega * lag;
  }
  return (kBins * xy - x * y) / (kBins * xx - x * x);
}

double MedianAmplitude(const std::vector<Moment>& moments) {
  return MedianOfField(moments, &Moment::amplitude);
}

double BestPhaseDegrees(const std::vector<double>& amplitudes) {
  std::complex<double> harmonic = 0;
  for (size_t i = 0; i < amplitudes.size(); ++i) {
    harmonic += std::polar(amplitudes[i] * amplitudes[i],
                           kTurn * static_cast<double>(i) / static_cast<double>(amplitudes.size()));
  }
  return 180 + std::arg(harmonic) * 360 / kTurn;
}

}  // namespace barlease::bench
