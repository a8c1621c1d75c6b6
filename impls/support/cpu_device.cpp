#include <malloc.h>
#include <omp.h>
#include <unistd.h>

#include <fstream>

#include "impls/support/ceilings.hpp"
#include "kmbench/solver.hpp"

namespace kmbench {
namespace {

class CpuDevice final : public Device {
 public:
  DeviceStatus status() override { return {}; }

  /// What is resident now, since a worker's heap keeps the pages that are freed.
  std::size_t peak_bytes() override {
    std::size_t mapped = 0;
    std::size_t resident = 0;
    std::ifstream("/proc/self/statm") >> mapped >> resident;
    return resident * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  }

  std::map<std::string, double> ceilings(std::size_t bytes, int threads) override {
    return host_ceilings(bytes, threads);
  }

  void rest() override {
    // OpenMP's threads would otherwise spin for milliseconds, into the next worker's turn.
    omp_pause_resource_all(omp_pause_soft);
#ifdef __GLIBC__
    static_cast<void>(malloc_trim(0));
#endif
  }
};

}  // namespace

Device& cpu_device() {
  static CpuDevice device;
  return device;
}

}  // namespace kmbench
