#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "bench/run/janitor.hpp"
#include "bench/support/text.hpp"
#include "datasets/files.hpp"

namespace kmbench::bench {

struct Pipe {
  data::Descriptor reading;
  data::Descriptor writing;
};

/// Neither end survives an exec.
Pipe make_pipe();

using Clock = std::chrono::steady_clock;
inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// As `exec` takes them, with a null at the end.
std::vector<char*> pointers_to(Strings& strings);

/// A child in a session of its own, with pipes to its standard input and output. Its standard error goes to a log.
class Process : Immovable {
 public:
  /// `settings` are NAME=VALUE, added to this process's environment. Throws std::system_error if it cannot start.
  Process(Strings command, Strings settings, const Janitor& janitor);
  ~Process();

  /// A child that has gone shows in the next `read_line`.
  void write(std::string_view text) const { static_cast<void>(input_.write(text)); }

  /// Nothing if the child ended, or `seconds` have passed since `start`.
  std::optional<std::string> read_line(Clock::time_point start, double seconds);

  /// Gives the child `patience` seconds to end by itself, then ends its session. Returns how it ended, in words.
  std::string end(double patience);

  /// The processes of its session, as they were when this was first asked.
  const std::vector<pid_t>& members() {
    if (members_.empty()) members_ = members_of(pid_);
    return members_;
  }

  /// The last lines that it logged.
  [[nodiscard]] std::string last_words() const;

 private:
  [[nodiscard]] bool has_ended() const;

  const Janitor& janitor_;
  data::fs::path log_;
  data::Descriptor input_;
  data::Descriptor output_;
  std::string unread_;
  pid_t pid_ = -1;
  std::vector<pid_t> members_;
};

}  // namespace kmbench::bench
