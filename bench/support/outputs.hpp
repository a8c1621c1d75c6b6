// A command's output files, which take their places together, once all are written.
#pragma once

#include <list>
#include <string>

#include "bench/support/text.hpp"
#include "datasets/files.hpp"

namespace kmbench::bench {

/// Throws InputError, before the work and not after it, if an output cannot be written, is named twice, or would
/// replace `input`. Empty names are passed over.
void check_outputs(const std::string& input, const Strings& outputs);

class Outputs {
 public:
  const data::AtomicFile& add(const std::string& path) { return files_.emplace_back(path); }
  void commit();

 private:
  std::list<data::AtomicFile> files_;
};

}  // namespace kmbench::bench
