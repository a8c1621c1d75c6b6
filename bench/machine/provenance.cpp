#include "bench/machine/provenance.hpp"

#include <fmt/core.h>

#include "bench/machine/build_info.hpp"
#include "bench/machine/gpu.hpp"
#include "bench/machine/host.hpp"
#include "bench/support/hash.hpp"
#include "datasets/files.hpp"
#include "impls/support/cuda_card.hpp"
#include "library/core/scan.hpp"

namespace kmbench::bench {

Machine this_machine(int threads) {
  return {cpu_model(), threads, cuda_card().model, gpu_driver(), engine::cpu::instruction_set(), system_name()};
}

Build this_build() {
  const std::uint64_t hash = Hash().add(data::read_file("/proc/self/exe").bytes).value();
  return {build_info.commit, build_info.compiler, build_info.flags, fmt::format("{:016x}", hash)};
}

std::string hardware_difference(const Machine& before, const Machine& now) {
  Strings differences;
  const auto compare = [&](std::string_view what, const std::string& a, const std::string& b) {
    if (a != b) differences.push_back(fmt::format(R"(the {} was "{}" and is "{}")", what, a, b));
  };
  compare("CPU", before.cpu, now.cpu);
  compare("thread count", std::to_string(before.threads), std::to_string(now.threads));
  compare("GPU", before.gpu, now.gpu);
  if (!before.simd.empty() && !now.simd.empty()) compare("instruction set", before.simd, now.simd);
  return joined(differences, "; ");
}

}  // namespace kmbench::bench
