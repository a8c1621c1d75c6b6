#include <cstdio>
#include <kmbench/engine.hpp>
#include <vector>

int main() {
  // The first two of three columns.
  const std::vector<float> rows{0, 10, -1, 1, 11, -1, 50, 70, -1, 51, 71, -1};
  const kmbench::MatrixView view{
      .data = rows.data(), .type = kmbench::Element::float32, .n = 4, .d = 2, .row_stride = 3};

  const kmbench::Context context({.backend = kmbench::Backend::cpu, .threads = 2});
  const kmbench::PreparedData data(context, view);
  for (const std::size_t k : {1, 2}) {
    const kmbench::Fit fit = kmbench::fit(data, {.k = k, .restarts = 3});
    std::printf("k = %zu: inertia %g, by %s\n", k, fit.inertia, fit.strategy.c_str());
  }
}
