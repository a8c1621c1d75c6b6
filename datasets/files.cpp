#include "datasets/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "datasets/limits.hpp"
#include "datasets/temporary.hpp"
#include "datasets/text/encoding.hpp"
#include "kmbench/error.hpp"

namespace kmbench::data {
namespace {

[[noreturn]] void fail(std::string_view doing, const fs::path& path, const std::string& reason = system_reason()) {
  throw InputError(fmt::format("cannot {} {}: {}", doing, path.string(), reason));
}

Blob read_stream(const Descriptor& file, const fs::path& path, const Watch& watch) {
  std::string text;
  std::array<char, 1 << 16> piece{};
  while (true) {
    const ssize_t count = read(file.get(), piece.data(), piece.size());
    if (count == 0) return Blob::of(std::move(text));
    if (text.size() + piece.size() > text.capacity())
      require_memory(2.0 * static_cast<double>(text.size()), path.string());
    if (count > 0) text.append(piece.data(), static_cast<std::size_t>(count));
    if (count < 0 && errno != EINTR) fail("read", path);
    if (watch) watch(text);
  }
}

bool is_standard_output(const struct stat& file) {
  struct stat out{};
  return fstat(STDOUT_FILENO, &out) == 0 && out.st_dev == file.st_dev && out.st_ino == file.st_ino;
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

bool Descriptor::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = ::write(number_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
  return true;
}

Blob Blob::of(std::string text) {
  const auto owner = std::make_shared<std::string>(std::move(text));
  return {*owner, owner};
}

Blob read_file(const fs::path& path, const Watch& watch) {
  if (path == "-") return read_stream(Descriptor(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)), "standard input", watch);
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) fail("read", path);
  const auto size = static_cast<std::size_t>(status.st_size);
  void* memory =
      S_ISREG(status.st_mode) && size > 0 ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0) : MAP_FAILED;
  if (memory == MAP_FAILED) return read_stream(file, path, watch);
  return {{static_cast<const char*>(memory), size}, {memory, [size](void* mapped) { munmap(mapped, size); }}};
}

AtomicFile::AtomicFile(fs::path path) : path_(std::move(path)) {
  struct stat old{};
  const bool exists = stat(path_.c_str(), &old) == 0;
  if (!exists && errno != ENOENT) fail("write", path_);
  if (exists && is_standard_output(old)) {
    file_ = Descriptor(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  } else if (exists && !S_ISREG(old.st_mode)) {
    file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  } else {
    target_ = exists ? fs::canonical(path_) : path_;
    Temporary made = make_temporary(target_.parent_path());
    temporary_ = std::move(made.path);
    file_ = std::move(made.file);
    if (file_ && exists) fchmod(file_.get(), old.st_mode & 0777);
  }
  if (!file_) fail("write", path_);
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::write(std::string_view bytes) const {
  if (!file_.write(bytes)) fail("write", path_);
}

void AtomicFile::sync() const {
  if (!temporary_.empty() && fsync(file_.get()) != 0) fail("write", path_);
}

void AtomicFile::commit() {
  if (!temporary_.empty() && rename(temporary_.c_str(), target_.c_str()) != 0) fail("write", path_);
  temporary_.clear();
}

void write_file(const fs::path& path, std::initializer_list<std::string_view> parts, bool durable) {
  AtomicFile file(path);
  for (const std::string_view part : parts) file.write(part);
  if (durable) file.sync();
  file.commit();
}

std::string extension_of(const fs::path& path) { return lower_case(path.extension().string()); }

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

fs::path cache_directory() {
  if (const fs::path own = environment("KMBENCH_CACHE_DIR"); !own.empty()) return own;
  if (const fs::path all = environment("XDG_CACHE_HOME"); !all.empty()) return all / "kmbench";
  const fs::path home = environment("HOME");
  return home.empty() ? home : home / ".cache" / "kmbench";
}

std::string system_reason() { return std::generic_category().message(errno); }

}  // namespace kmbench::data
