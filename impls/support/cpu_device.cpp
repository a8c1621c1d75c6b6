#include <malloc.h>
#include <omp.h>

#include "kmbench/solver.hpp"

namespace kmbench {
namespace {

class CpuDevice final : public Device {
 public:
  DeviceStatus status() override { return {}; }

  void rest() override {
    // OpenMP's threads would otherwise spin for milliseconds, into the next worker's turn.
    omp_pause_resource_all(omp_pause_soft);
#ifdef __GLIBC__
    malloc_trim(0);
#endif
  }
};

}  // namespace

Device& cpu_device() {
  static CpuDevice device;
  return device;
}

}  // namespace kmbench
