#include "clients/cpp/data_path/loop/fused_plan.h"

#include <numeric>

#include "tests/support/testing.h"

namespace barlease::internal::loop {
namespace {

constexpr GpuSize kHopper{132, 227 << 10};

// Its weights are left out, as a plan needs only the sizes.
FusedModel ModelOf(const std::vector<uint32_t>& sizes, bool half = false) {
  const char* type = half ? "float16" : "float32";
  FusedModel model{.half = half, .input_type = type, .output_type = type};
  for (size_t i = 1; i < sizes.size(); ++i) model.layers.push_back({sizes[i - 1], sizes[i]});
  return model;
}

TEST_CASE("a plan takes few blocks, and says whether the weights stay on the chip") {
  const auto plan = [](const FusedModel& model, GpuSize gpu = kHopper) {
    const FusedPlan made = PlanFor(model, gpu).value();
    return std::tuple(made.shape.blocks, made.job.stage_count, made.on_chip);
  };
  CHECK(plan(ModelOf({96, 64})) == std::tuple(1, 1, true));
  CHECK(plan(ModelOf({96, 256, 256, 64})) == std::tuple(6, 3, true));
  CHECK(plan(ModelOf({4096, 2048}, /*half=*/true)) == std::tuple(130, 3, true));
  CHECK(plan(ModelOf({4096, 2048})) == std::tuple(130, 3, false));
  CHECK(plan(ModelOf({4096, 2048}, /*half=*/true), {40, 64 << 10}) == std::tuple(34, 3, false));
  CHECK(!PlanFor(ModelOf({100'000, 4}), kHopper));
  CHECK(!PlanFor(ModelOf({4, 40'000}), kHopper));
  CHECK(!PlanFor(ModelOf(std::vector<uint32_t>(kMostLayers + 2, 4)), kHopper));
}

TEST_CASE("each thread finds the weights of its rows and columns, and zeros past the matrix") {
  const auto [inputs, outputs] =
      GENERATE(std::pair(1U, 1U), std::pair(96U, 64U), std::pair(37U, 300U), std::pair(1001U, 50U));
  std::vector<float> weights(size_t{inputs} * outputs);
  std::iota(weights.begin(), weights.end(), 1.0F);
  FusedModel model = ModelOf({inputs, outputs});
  model.layers[0].weights = std::as_bytes(std::span(weights));
  const FusedPlan plan = PlanFor(model, kHopper).value();
  const Stage& stage = plan.job.stages[plan.job.stage_count / 2];
  const std::vector<Vector> packed = PackWeights(model, plan);
  size_t wrong = 0;
  size_t found = 0;
  for (size_t i = 0; i < 4 * packed.size(); ++i) {
    const size_t lane = i / 4 % 32;
    const size_t warp = i / 4 / 32 % kWarps;
    const size_t pair = i / 4 / kThreads;
    const size_t tile = pair / 2 / stage.steps * stage.tiles + warp % stage.tiles;
    const size_t step = warp / stage.tiles * stage.steps + pair / 2 % stage.steps;
    const size_t row = tile * kTileRows + pair % 2 * 8 + lane / 4;
    const size_t column = 16 * step + lane % 4 * 4 + i % 4;
    const bool inside = row < outputs && column < inputs;
    found += inside ? 1 : 0;
    const float wanted = inside ? weights[row * inputs + column] : 0;
    wrong += std::bit_cast<float>(packed[i / 4].words[i % 4]) == wanted ? 0 : 1;
  }
  CHECK(std::pair(found, wrong) == std::pair(weights.size(), size_t{0}));
}

TEST_CASE("baking puts a shape's words in place of their marks") {
  const std::string mark = std::to_string(kBakedWord + offsetof(Shape, inputs) / 4);
  CHECK(Bake("mov %r1," + mark + ";mov %r2," + mark + ";", {.inputs = 96}) ==
        "mov %r1,96;mov %r2,96;");
}

}  // namespace
}  // namespace barlease::internal::loop
