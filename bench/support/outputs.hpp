// A command's output files. None may be one of its inputs, and they take their places together, once all are written.
#pragma once

#include <list>
#include <string>

#include "bench/support/text.hpp"
#include "datasets/files.hpp"

namespace kmbench::bench {

/// Throws InputError if an output is named twice, or is the same file as an input by any name. The input "-" is the
/// file behind standard input. Empty names are passed over. Every command that writes calls this before its work.
void require_apart(const Strings& inputs, const Strings& outputs);

/// The same, and also if an output cannot be written.
void check_outputs(const Strings& inputs, const Strings& outputs);

class Outputs {
 public:
  const data::AtomicFile& add(const std::string& path) { return files_.emplace_back(path); }
  void commit();

 private:
  std::list<data::AtomicFile> files_;
};

}  // namespace kmbench::bench
