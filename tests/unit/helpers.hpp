#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

#include "datasets/files.hpp"
#include "tests/refuses.hpp"

namespace kmbench {

/// A folder that lasts as long as this does.
class Folder {
 public:
  Folder() {
    std::string name = testing::TempDir() + "kmbench-test-XXXXXX";
    path_ = mkdtemp(name.data());
  }
  ~Folder() {
    std::error_code ignored;
    data::fs::remove_all(path_, ignored);
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;

  [[nodiscard]] const data::fs::path& path() const { return path_; }

  void write(const std::string& name, std::string_view text) const {
    data::fs::create_directories((path_ / name).parent_path());
    data::write_file(path_ / name, {text}, false);
  }

 private:
  data::fs::path path_;
};

}  // namespace kmbench
