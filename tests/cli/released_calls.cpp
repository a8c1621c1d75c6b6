// Uses each function that libkmbench 0.1 declared. It must compile against that release's headers too.
#include <iostream>
#include <kmbench/kmbench.hpp>

namespace {

using namespace kmbench;

/// A name that the library has since taken, in a header that this program does not include.
struct Context {};

class Mine final : public Solver {
 public:
  Mine(const KMeansJob& /*job*/, KMeansAnswer& answer) : answer_(answer) {}
  void solve() override { answer_.converged = true; }

 private:
  KMeansAnswer& answer_;
};

const Registration registration({"mine", "me", "nothing", cpu_device, Precision::float64, Verdict::close, all_pairs,
                                 kmeans_solver<Mine>});

}  // namespace

int main() try {
  [[maybe_unused]] const Context own;
  const std::array<std::string_view, 4> names = element_names;
  const std::vector<double> values{0, 1, 10, 11};
  const std::vector<double> start{0, 10};
  const Points points = points_of(values, 1);
  const KMeansJob job{points, start, 10, false, 1};
  require_finite(points, names.front());
  points.visit([](const auto* x) { static_assert(std::is_arithmetic_v<Pointee<decltype(x)>>); });
  validate(job);
  validate_shard(job, 0, 4);
  validate(NearestJob{points, 1});

  const Implementation& fastest = fastest_kmeans(shape_of(job), 10);
  const KMeansResult result = run(fastest, job);
  const std::vector<std::size_t> sizes = cluster_sizes(result.labels, 2);
  std::cout << fastest.name << ' ' << result.iterations << ' ' << inertia(points, result.centres, result.labels) << ' '
            << sizes.front() << ' ' << notices(job, result).size() + notices(job, result, sizes).size() << '\n';
  std::cout << fit(points, {2, "first", {}, 1, 1, 300, false, 0, "mine"}).implementation << '\n';
  std::cout << fastest_nearest({4, 1, 0, Element::float64, false, 1}).name << ' ' << nearest(points).neighbours[0]
            << ' ' << run(*find_implementation(Problem::nearest, "tuned-cpu"), NearestJob{points}).distances[0] << '\n';
  fit(points, {.k = 5 + implementations().size()});
} catch (const InputError&) {
  std::cout << "refused\n";
}
