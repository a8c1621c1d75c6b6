// What an implementation is made of: a solver for one job, and the device that it runs on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

#include "library/core/immovable.hpp"

namespace kmbench {

/// One run of one job. Each run gets a new solver, so nothing computed from the data survives to the next.
/// Construction is timed with `load`, and destruction with `fetch`.
class Solver : Immovable {
 public:
  virtual ~Solver() = default;

  /// Allocates, and copies the input to the device. Nothing else.
  virtual void load() {}
  /// All work on the data. Returns when the device is idle.
  virtual void solve() = 0;
  /// Brings the answer to the caller's memory.
  virtual void fetch() {}

  /// Parts of `solve` that the solver timed itself, such as "launch". They never enter a speedup.
  [[nodiscard]] virtual std::map<std::string, double> extra_seconds() const { return {}; }
  /// Counts to record beside the times, such as "bytes_sent".
  [[nodiscard]] virtual std::map<std::string, double> details() const { return {}; }
  /// The name of the way in which it solved the job, if it has several.
  [[nodiscard]] virtual std::string strategy_used() const { return {}; }
};

enum class Hardware : std::uint8_t {
  cpu,
  gpu,
  software,  ///< a GPU interface emulated on the CPU
};

struct DeviceStatus {
  Hardware hardware = Hardware::cpu;
  std::string model;        ///< empty for the host's CPU
  std::string unavailable;  ///< the reason and the remedy; empty when the device works
};

/// Where implementations run: the host's cores, a CUDA card.
class Device : Immovable {
 public:
  virtual ~Device() = default;

  virtual DeviceStatus status() = 0;
  /// Free memory of the device's own.
  virtual std::size_t free_bytes() { return SIZE_MAX; }
  /// The most of its memory that this process has held since it last rested; 0 if that is not known.
  virtual std::size_t peak_bytes() { return 0; }
  /// What the memory allows at best, measured now on so many bytes: "read_seconds", and on the CPU "copy_seconds".
  virtual std::map<std::string, double> ceilings(std::size_t /*bytes*/, int /*threads*/) { return {}; }
  /// Undoes `rest`, before anything is timed.
  virtual void wake() {}
  /// Gives pools back and puts threads to sleep, so that an idle worker disturbs no other.
  virtual void rest() = 0;
};

Device& cpu_device();

}  // namespace kmbench
