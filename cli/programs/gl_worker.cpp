// kmbench-gl: the worker for the OpenGL implementations, in a program of its own so that kmbench starts without OpenGL.
#include <fmt/core.h>

#include "bench/worker/serve.hpp"

int main(int argc, char** argv) try {
  if (argc == 2) return kmbench::bench::serve(argv[1]);
  fmt::print(stderr, "usage: kmbench-gl IMPLEMENTATION\nkmbench starts this program itself.\n");
  return 2;
} catch (const std::exception& error) {
  static_cast<void>(std::fprintf(stderr, "kmbench: %s\n", error.what()));
  return 3;
}
