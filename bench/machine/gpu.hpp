// The card's clocks and company, from NVIDIA's management library. That is opened at run time, and may be absent.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "bench/support/text.hpp"

namespace kmbench::bench {

struct GpuState {
  unsigned sm_mhz = 0;
  unsigned memory_mhz = 0;
  Strings throttling;  ///< why the clocks were held down
  std::size_t other_processes = 0;

  /// Keeps the worse of each.
  void merge(const GpuState& other);
};

/// For how long the card has held its clocks down, by cause.
struct ThrottledTime {
  double power = 0;
  double heat = 0;

  /// Running totals, in seconds; zeros where they cannot be read.
  static ThrottledTime so_far();

  ThrottledTime& operator+=(const ThrottledTime& more);
  ThrottledTime operator-(const ThrottledTime& earlier) const { return {power - earlier.power, heat - earlier.heat}; }
  /// The causes that lasted long enough to matter to work that took so many seconds.
  [[nodiscard]] Strings reasons(double seconds) const;
};

/// The reasons in NVML's bit mask that have no counter. These outlast the work that brought them on.
Strings throttle_reasons(unsigned long long mask);

/// Of the card that CUDA uses. Process numbers mean nothing across containers, so processes are counted: `workers` is
/// how many this run has on the card, besides this process.
std::optional<GpuState> gpu_state(std::size_t workers);

/// Empty when it is not known.
std::string gpu_driver();

}  // namespace kmbench::bench
