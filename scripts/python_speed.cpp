// The C++ call that python_speed.py sets beside the package's.
#include "kmbench/kmbench.hpp"

/// Returns the inertia.
extern "C" double fit_in_cpp(const void* values, const char* type, std::size_t n, std::size_t d, std::size_t k) {
  return kmbench::fit({values, kmbench::element_named(type).value(), n, d}, {.k = k}).inertia;
}
