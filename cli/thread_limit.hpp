// libgomp ends the process with status 1 if it cannot start a thread, and that status is kept for a regression.
#pragma once

#include <string>

namespace kmbench::bench {

/// Why this process cannot run that many threads at once; empty if it can.
std::string why_too_many_threads(int threads);

/// While one lives, a library's call of `exit` ends the process with a message and the status of bad usage.
class ExitGuard {
 public:
  ExitGuard();
  ExitGuard(const ExitGuard&) = delete;
  ExitGuard& operator=(const ExitGuard&) = delete;
  ~ExitGuard();
};

}  // namespace kmbench::bench
