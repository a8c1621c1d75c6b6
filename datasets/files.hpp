// Reading a file whole, and writing one so that a failure leaves the old one whole.
#pragma once

#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace kmbench::data {

namespace fs = std::filesystem;

/// An open file, pipe or socket.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }
  /// False, with errno set, unless everything was written.
  [[nodiscard]] bool write(std::string_view bytes) const;

 private:
  int number_ = -1;
};

/// Bytes that keep their memory alive.
struct Blob {
  std::string_view bytes;
  std::shared_ptr<const void> owner;

  static Blob of(std::string text);
};

/// Is shown all the bytes so far, as they arrive. It may throw.
using Watch = std::function<void(std::string_view)>;

/// Maps an ordinary file, and reads any other to its end; "-" is standard input. Throws InputError with the system's
/// reason.
Blob read_file(const fs::path& path, const Watch& watch = {});

/// A file that is written beside `path` and takes its place on `commit`, or else vanishes. A pipe, a terminal or
/// standard output cannot be replaced, and is written directly. Every step throws InputError with the system's reason.
class AtomicFile {
 public:
  explicit AtomicFile(fs::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  AtomicFile(AtomicFile&&) = delete;
  AtomicFile& operator=(AtomicFile&&) = delete;
  ~AtomicFile();

  [[nodiscard]] const fs::path& path() const { return path_; }
  [[nodiscard]] int descriptor() const { return file_.get(); }
  void write(std::string_view bytes) const;
  /// Waits for the disk, which may only now turn out to be full.
  void sync() const;
  void commit();

 private:
  fs::path path_;
  fs::path target_;     ///< `path_` with links followed
  fs::path temporary_;  ///< empty when there is nothing to rename
  Descriptor file_;
};

/// Writes the parts beside `path` and renames the result over it. `durable` first waits for the disk.
void write_file(const fs::path& path, std::initializer_list<std::string_view> parts, bool durable = true);

/// With its dot, in lower case.
std::string extension_of(const fs::path& path);

/// An environment variable's value; empty when it is not set.
std::string environment(const char* name);

/// KMBENCH_CACHE_DIR, else kmbench's folder in the user's cache. Empty when the user has no home.
fs::path cache_directory();

/// errno in words.
std::string system_reason();

}  // namespace kmbench::data
