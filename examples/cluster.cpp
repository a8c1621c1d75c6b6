#include <cstdio>
#include <kmbench/kmbench.hpp>
#include <vector>

int main() {
  const std::vector<float> xy{0, 10, 1, 11, 50, 70, 51, 71};
  const kmbench::Fit fit = kmbench::fit(kmbench::points_of(xy, 2), {.k = 2});
  for (std::size_t i = 0; i < fit.labels.n; ++i) {
    const std::size_t label = fit.labels.at(i);
    std::printf("point %zu belongs to (%g, %g)\n", i, fit.centres[2 * label], fit.centres[2 * label + 1]);
  }
}
