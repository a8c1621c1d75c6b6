#include "bench/run/janitor.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <fstream>
#include <set>
#include <sstream>
#include <thread>
#include <vector>

#include "bench/run/process.hpp"
#include "kmbench/error.hpp"

namespace kmbench::bench {
namespace {

namespace fs = data::fs;

[[noreturn]] void tidy_after_parent(int pipe, const fs::path& claim) {
  setsid();
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) static_cast<void>(std::signal(signal, SIG_IGN));
  std::set<pid_t> sessions;
  for (pid_t message = 0; read(pipe, &message, sizeof message) == sizeof message;) {
    if (message > 0) sessions.insert(message);
    sessions.erase(-message);
  }
  for (const pid_t session : sessions) kill(-session, SIGTERM);
  for (const pid_t session : sessions) end_session(session);
  std::error_code ignored;
  fs::remove_all(data::Temporary::folder_of(claim), ignored);
  fs::remove(claim, ignored);
  _exit(0);
}

}  // namespace

std::vector<pid_t> members_of(pid_t session) {
  std::vector<pid_t> members;
  std::error_code error;
  for (fs::directory_iterator entry("/proc", error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    pid_t pid = 0;
    std::istringstream(entry->path().filename()) >> pid;
    if (pid <= 0 || getsid(pid) != session) continue;
    std::string stat;
    std::getline(std::ifstream(entry->path() / "stat"), stat);
    if (const std::size_t end = stat.rfind(") "); end != std::string::npos && stat[end + 2] != 'Z')
      members.push_back(pid);
  }
  return members;
}

void end_session(pid_t session) {
  constexpr int polite = 200;
  for (int tick = 0; tick < 2 * polite; ++tick) {
    const std::vector<pid_t> members = members_of(session);
    if (members.empty()) return;
    for (const pid_t pid : members) {
      if (tick == 0 || tick >= polite) kill(pid, tick == 0 ? SIGTERM : SIGKILL);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

Janitor::Janitor() {
  const std::string temporary = data::environment("TMPDIR");
  const fs::path folder = fs::absolute(temporary.empty() ? "/tmp" : temporary);
  claim_ = data::make_temporary(folder);
  scratch_ = data::Temporary::folder_of(claim_.path);
  if (!claim_.file || mkdir(scratch_.c_str(), 0700) != 0) {
    throw InputError(fmt::format("cannot make a folder in {}: {}; set TMPDIR to one with room", folder.string(),
                                 data::system_reason()));
  }
  Pipe ends = make_pipe();
  pipe_ = std::move(ends.writing);
  process_ = fork();
  if (process_ < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (process_ == 0) {
    close(pipe_.get());
    tidy_after_parent(ends.reading.get(), claim_.path);
  }
}

Janitor::~Janitor() {
  pipe_ = data::Descriptor();
  waitpid(process_, nullptr, 0);
}

void Janitor::tell(pid_t message) const {
  // If the janitor is gone, the workers still end when their Process does.
  static_cast<void>(pipe_.write({reinterpret_cast<const char*>(&message), sizeof message}));
}

}  // namespace kmbench::bench
