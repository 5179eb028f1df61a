// The plasma's controller. It finds a rotating mode in a ring of sensors, tracks its frequency,
// and drives a ring of coils with the same field, turned by a chosen phase.

#pragma once

#include <array>
#include <cmath>

#include "common/tokamak/plant.h"

namespace barlease::bench {

// A field that goes once around the torus, in the sensors' counts.
struct Phasor {
  float x = 0;
  float y = 0;

  TOKAMAK_ANYWHERE static Phasor At(float radians) { return {cosf(radians), sinf(radians)}; }
  // Towards the `index`th of `count` sensors or coils.
  TOKAMAK_ANYWHERE static Phasor Towards(int index, int count) {
    return At(6.2831853F * static_cast<float>(index) / static_cast<float>(count));
  }
  TOKAMAK_ANYWHERE Phasor Times(Phasor other) const {
    return {x * other.x - y * other.y, x * other.y + y * other.x};
  }
  TOKAMAK_ANYWHERE float Dot(Phasor other) const { return x * other.x + y * other.y; }
  TOKAMAK_ANYWHERE int16_t CountsTowards(Phasor direction) const {
    return static_cast<int16_t>(rintf(Dot(direction)));
  }
  // Over a ring of `count`, these add up to the field.
  TOKAMAK_ANYWHERE void AddReading(int16_t counts, Phasor direction, int count) {
    const float weight = static_cast<float>(counts) * (2.0F / static_cast<float>(count));
    x += weight * direction.x;
    y += weight * direction.y;
  }
};

// A frame has the settings too, so that one resident kernel serves every shot.
struct Sensing {
  tokamak::Samples samples;
  // The digitiser's clock, which wraps.
  uint32_t time_ns;
  float phase_radians;
  // The coils get the mode as it will be so much later.
  float lead_seconds;
};

class ModeTracker {
 public:
  // Returns the field for the coils.
  TOKAMAK_ANYWHERE Phasor Step(Phasor mode, const Sensing& sensing) {
    const uint32_t elapsed_ns = sensing.time_ns - last_ns_;
    if (elapsed_ns != 0 && elapsed_ns < kLongestStepNs) {
      const Phasor turn = mode.Times({last_.x, -last_.y});
      const float seen = atan2f(turn.y, turn.x) * 1e9F / static_cast<float>(elapsed_ns);
      radians_per_second_ += 0.5F * (seen - radians_per_second_);
    }
    last_ = mode;
    last_ns_ = sensing.time_ns;
    return mode.Times(
        Phasor::At(sensing.phase_radians + radians_per_second_ * sensing.lead_seconds));
  }

 private:
  // In a longer step the mode may turn by half a circle, which would read as a turn backwards.
  static constexpr uint32_t kLongestStepNs = 30'000;

  Phasor last_;
  uint32_t last_ns_ = 0;
  float radians_per_second_ = 0;
};

template <int kCount>
class Directions {
 public:
  Directions() {
    for (int i = 0; i < kCount; ++i) directions_[i] = Phasor::Towards(i, kCount);
  }
  Phasor Measure(const int16_t* counts) const {
    Phasor field;
    for (int i = 0; i < kCount; ++i) field.AddReading(counts[i], directions_[i], kCount);
    return field;
  }
  void Spread(Phasor field, int16_t* counts) const {
    for (int i = 0; i < kCount; ++i) counts[i] = field.CountsTowards(directions_[i]);
  }

 private:
  std::array<Phasor, kCount> directions_;
};

// The whole controller on a CPU, which is the kernel's reference.
class CpuFeedback {
 public:
  tokamak::Currents Answer(const Sensing& sensing) {
    tokamak::Currents currents;
    coils_.Spread(tracker_.Step(sensors_.Measure(sensing.samples.sensor), sensing), currents.coil);
    return currents;
  }

 private:
  const Directions<tokamak::kSensors> sensors_;
  const Directions<tokamak::kCoils> coils_;
  ModeTracker tracker_;
};

}  // namespace barlease::bench
