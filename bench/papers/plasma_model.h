// A model of a tokamak's rotating mode, and the shots of Kato's figures 8 to 10 on it.
//
// The mode z obeys dz/dt = (γ(1 - |z|²) + iω)z + κu, where u is the coils' field and ω drifts
// between 4 and 12 kHz. With κ = γ/2, feedback can lower |z| to 0.71 or raise it to 1.22.
//
// The model's clock stands still while it computes, and runs for as long as each real trip through
// the controller takes. So the loop's delay is all that the host adds to it.

#pragma once

#include <chrono>
#include <complex>
#include <functional>
#include <random>
#include <vector>

#include "bench/papers/feedback.h"

namespace barlease::bench {

struct ShotSettings {
  size_t frames = 0;
  // Whether the coils act on the mode. If not, they are only watched.
  bool feedback = false;
  double phase_degrees = 0;
  double lead_seconds = 0;
};

// As the coils get a frame's currents.
struct Moment {
  double seconds = 0;
  double hertz = 0;
  // How far the coils' field is behind the mode.
  double lag_radians = 0;
  double amplitude = 0;
};

class PlasmaModel {
 public:
  // Answers a frame, and says how long that took.
  using Controller = std::function<std::chrono::nanoseconds(const Sensing&, tokamak::Currents&)>;

  // NOLINTNEXTLINE(bugprone-random-generator-seed): every run gets the same noise.
  explicit PlasmaModel(Controller controller) : controller_(std::move(controller)) {}

  // The mode has settled before the first moment.
  std::vector<Moment> Shoot(const ShotSettings& settings);

 private:
  double Hertz() const;
  void Advance(double seconds, std::complex<double> drive);

  const Controller controller_;
  const Directions<tokamak::kSensors> sensors_;
  const Directions<tokamak::kCoils> coils_;
  std::minstd_rand noise_;
  std::complex<double> mode_ = 1;
  double now_ = 0;
};

// A delay τ makes the coils lag by ωτ. This is the slope of lag against ω, so it needs no clock in
// common with the controller, and no knowledge of a fixed offset. It takes medians, since the host
// stalls now and then. Delays of up to 40 µs are told apart.
double RecoverDelaySeconds(std::vector<Moment> moments);

double MedianAmplitude(const std::vector<Moment>& moments);

// Where amplitudes at even steps from 0 around the circle are lowest, by their first harmonic.
double BestPhaseDegrees(const std::vector<double>& amplitudes);

}  // namespace barlease::bench
