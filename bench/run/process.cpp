#include "bench/run/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <fstream>
#include <system_error>
#include <thread>

namespace kmbench::bench {
namespace {

constexpr std::size_t longest_line = std::size_t{64} << 20;

void add_inherited(Strings& settings) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name(*entry, std::strcspn(*entry, "=") + 1);
    if (std::ranges::none_of(settings, [&](const std::string& s) { return s.starts_with(name); }))
      settings.emplace_back(*entry);
  }
}

pid_t spawn(Strings& command, Strings& settings, int input, int output, const data::fs::path& log) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
  pid_t pid = -1;
  const int error = posix_spawnp(&pid, command.front().c_str(), &actions, &attributes, pointers_to(command).data(),
                                 pointers_to(settings).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start " + command.front());
  return pid;
}

}  // namespace

Pipe make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
  return {data::Descriptor(ends[0]), data::Descriptor(ends[1])};
}

std::vector<char*> pointers_to(Strings& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

Process::Process(Strings command, Strings settings, const Janitor& janitor) : janitor_(janitor) {
  static int started = 0;
  log_ = janitor.scratch() / fmt::format("worker-{}.log", ++started);
  Pipe requests = make_pipe();
  Pipe replies = make_pipe();
  add_inherited(settings);
  pid_ = spawn(command, settings, requests.reading.get(), replies.writing.get(), log_);
  janitor.watch(pid_);
  input_ = std::move(requests.writing);
  output_ = std::move(replies.reading);
  // When memory runs out, the kernel should take a worker and not the supervisor.
  std::ofstream(fmt::format("/proc/{}/oom_score_adj", pid_)) << 1000;
}

Process::~Process() { end(3); }

bool Process::has_ended() const {
  siginfo_t info{};
  return waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

std::optional<std::string> Process::read_line(Clock::time_point start, double seconds) {
  std::array<char, 0x10000> chunk{};
  std::size_t end = unread_.find('\n');
  while (end == std::string::npos) {
    if (seconds_since(start) >= seconds) return std::nullopt;
    // A grandchild can hold the pipe open after the child has died, so the child is looked at too.
    pollfd ready{output_.get(), POLLIN, 0};
    const bool ended = has_ended();
    if (poll(&ready, 1, ended ? 0 : 250) <= 0) {
      if (ended) return std::nullopt;
      continue;
    }
    const ssize_t count = read(output_.get(), chunk.data(), chunk.size());
    if (count <= 0) return std::nullopt;
    if (unread_.size() > longest_line) unread_.clear();
    const std::size_t searched = unread_.size();
    end = unread_.append(chunk.data(), static_cast<std::size_t>(count)).find('\n', searched);
  }
  std::string line = unread_.substr(0, end);
  unread_.erase(0, end + 1);
  return line;
}

std::string Process::end(double patience) {
  if (pid_ < 0) return {};
  input_ = data::Descriptor();
  for (const auto start = Clock::now(); !has_ended() && seconds_since(start) < patience;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  const bool by_itself = has_ended();
  end_session(pid_);
  janitor_.forget(pid_);
  int status = 0;
  waitpid(std::exchange(pid_, -1), &status, 0);
  if (!by_itself) return "it closed its standard output";
  // A shell reports its command's signal as 128 and the signal's number.
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;
  if (signal == SIGKILL) return "it was killed, perhaps for want of memory";
  if (signal > 0 && signal < SIGRTMIN) return fmt::format("it crashed ({})", strsignal(signal));
  return fmt::format("it exited with status {}", WEXITSTATUS(status));
}

std::string Process::last_words() const {
  constexpr std::streamoff searched = 0x4000;
  constexpr std::size_t quoted = 300;
  std::ifstream log(log_, std::ios::ate);
  log.seekg(std::max<std::streamoff>(log.tellg(), searched) - searched);
  std::string words;
  for (std::string line; std::getline(log, line);) {
    // A launcher's long account of a rank's end would bury the cause.
    if (line.starts_with("kmbench: ")) return printable(line).substr(9, quoted);
    if (line.find_first_not_of(" -\t\r") != std::string::npos) words += (words.empty() ? "" : " ") + printable(line);
  }
  return words.size() > quoted ? "... " + words.substr(words.size() - quoted) : words;
}

}  // namespace kmbench::bench
