#include "datasets/temporary.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <mutex>
#include <random>
#include <set>

namespace kmbench::data {
namespace {

bool is_first_visit(const fs::path& folder) {
  static std::mutex lock;
  static std::set<fs::path> visited;
  const std::scoped_lock held(lock);
  return visited.insert(folder).second;
}

}  // namespace

Temporary make_temporary(const fs::path& folder) {
  if (is_first_visit(folder)) remove_abandoned(folder);
  while (true) {
    std::random_device random;
    const fs::path path = folder / fmt::format("kmbench-{:08x}{:08x}.tmp", random(), random());
    Temporary made{path, Descriptor(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666))};
    if (!made.file) return made;
    // Where the file system has no locks, nobody can take this one for abandoned either.
    flock(made.file.get(), LOCK_EX);
    // Another process may have removed it before it was locked.
    if (struct stat status{}; fstat(made.file.get(), &status) != 0 || status.st_nlink > 0) return made;
  }
}

void remove_abandoned(const fs::path& folder) {
  std::string pattern = "kmbench-";
  for (int digit = 0; digit < 16; ++digit) pattern += "[0-9a-f]";
  pattern += ".tmp";
  std::error_code error;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const fs::path& path = entry->path();
    if (fnmatch(pattern.c_str(), path.filename().c_str(), 0) != 0) continue;
    const Descriptor file(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    struct stat status{};
    if (!file || fstat(file.get(), &status) != 0 || status.st_uid != geteuid()) continue;
    if (flock(file.get(), LOCK_SH | LOCK_NB) != 0) continue;
    std::error_code ignored;
    fs::remove_all(Temporary::folder_of(path), ignored);
    fs::remove(path, ignored);
  }
}

}  // namespace kmbench::data
