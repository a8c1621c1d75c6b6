// Temporary files that the next run removes, if their process is killed first.
#pragma once

#include "datasets/files.hpp"

namespace kmbench::data {

struct Temporary {
  fs::path path;
  Descriptor file;  ///< holds the file's lock, which says that it is in use

  /// The name of a folder that may be made beside the file, and is removed with it.
  [[nodiscard]] static fs::path folder_of(const fs::path& file) { return fs::path(file).concat(".d"); }
};

/// Makes an empty kmbench-NUMBER.tmp in the folder. If that fails, `file` is not open and errno says why. The first
/// call for a folder also calls `remove_abandoned`.
Temporary make_temporary(const fs::path& folder);

/// Removes the folder's temporary files that no process holds.
void remove_abandoned(const fs::path& folder);

}  // namespace kmbench::data
