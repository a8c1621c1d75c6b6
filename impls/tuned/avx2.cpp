// `tuned-cpu-avx2`: `tuned-cpu` held to AVX2, so that one run on a processor with AVX-512 times both.
#include <hwy/targets.h>

#include <utility>

#include "impls/tuned/solvers.hpp"
#include "kmbench/engine.hpp"

namespace kmbench::tuned {
namespace {

constexpr auto wider_targets = HWY_AVX2 - 1;  // Highway gives the better targets the lower bits

/// The host's cores, with Highway's choice capped from `wake` to `rest`.
class NarrowCores final : public Device {
 public:
  DeviceStatus status() override {
    if ((targets_ & wider_targets) != 0) return {};
    return {.unavailable = "this processor has no AVX-512 to leave out; see tuned-cpu"};
  }
  std::size_t peak_bytes() override { return cpu_device().peak_bytes(); }
  std::map<std::string, double> ceilings(std::size_t bytes, int threads) override {
    return cpu_device().ceilings(bytes, threads);
  }
  void wake() override {
    if (!std::exchange(awake_, true)) hwy::DisableTargets(wider_targets);
  }
  void rest() override {
    if (std::exchange(awake_, false)) hwy::DisableTargets(0);
    cpu_device().rest();
  }

 private:
  std::int64_t targets_ = hwy::SupportedTargets();
  bool awake_ = false;
};

Device& narrow_cores() {
  static NarrowCores cores;
  return cores;
}

const Registration registration({
    .name = "tuned-cpu-avx2",
    .source = "kmbench",
    .summary = "tuned-cpu without AVX-512",
    .device = narrow_cores,
    .precision = Precision::exact,
    .promise = Verdict::exact,
    .needs = [](const Shape& shape) { return kmeans_needs(Backend::cpu, shape); },
    .make =
        +[](const KMeansJob& job, KMeansAnswer& answer) {
          narrow_cores().wake();
          return kmeans_on(Backend::cpu, job, answer);
        },
    .supports = kmeans_supports(),
    .strategies = [] { return strategies(Backend::cpu); },
});

}  // namespace
}  // namespace kmbench::tuned
