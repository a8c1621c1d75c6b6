#include "datasets/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <system_error>

#include "kmbench/error.hpp"

namespace kmbench::data {
namespace {

[[noreturn]] void fail(std::string_view doing, const fs::path& path, const std::string& reason = system_reason()) {
  throw InputError(fmt::format("cannot {} {}: {}", doing, path.string(), reason));
}

Blob read_stream(const Descriptor& file, const fs::path& path) {
  std::string text;
  std::array<char, 1 << 16> piece{};
  while (true) {
    const ssize_t count = read(file.get(), piece.data(), piece.size());
    if (count == 0) return Blob::of(std::move(text));
    if (count > 0) text.append(piece.data(), static_cast<std::size_t>(count));
    if (count < 0 && errno != EINTR) fail("read", path);
  }
}

bool write_parts(const Descriptor& file, std::initializer_list<std::string_view> parts) {
  return file && std::ranges::all_of(parts, [&](std::string_view part) { return file.write(part); });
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

Blob read_file(const fs::path& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) fail("read", path);
  const auto size = static_cast<std::size_t>(status.st_size);
  void* memory =
      S_ISREG(status.st_mode) && size > 0 ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0) : MAP_FAILED;
  if (memory == MAP_FAILED) return read_stream(file, path);
  return {{static_cast<const char*>(memory), size}, {memory, [size](void* mapped) { munmap(mapped, size); }}};
}

void write_file(const fs::path& path, std::initializer_list<std::string_view> parts, bool durable) {
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  // A pipe or a terminal cannot be replaced, and must not be.
  if (exists && !S_ISREG(old.st_mode)) {
    if (!write_parts(Descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC)), parts)) fail("write", path);
    return;
  }
  const fs::path target = exists ? fs::canonical(path) : path;
  const fs::path draft = fmt::format("{}.{}.tmp", target.string(), getpid());
  const Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (file && exists) fchmod(file.get(), old.st_mode & 0777);
  if (write_parts(file, parts) && (!durable || fsync(file.get()) == 0) && rename(draft.c_str(), target.c_str()) == 0) {
    return;
  }
  const std::string reason = system_reason();
  unlink(draft.c_str());
  fail("write", path, reason);
}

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
