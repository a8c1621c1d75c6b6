// The probe's points lie on a line, in groups at whole numbers. In each of 24 rounds the boundary between two centres
// passes one more group, and stops midway to the next. So every round moves a centre by 4 or more, and no label is
// nearer than 1.9 to changing, which even a product in bfloat16 gets right.
//
// All further rows are zeros, with a third centre of their own. The other two clusters' sums therefore stay exact in
// float32 at any size, and a sample of the rows misses their means.
#include "bench/problems/kmeans_probe.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "bench/run/probe.hpp"
#include "bench/run/task.hpp"
#include "datasets/generate.hpp"
#include "datasets/npy.hpp"
#include "library/core/random.hpp"

namespace kmbench::bench {
namespace {

constexpr std::array<double, 3> probe_start{0, 48, 106};
/// Each group's place, and its rows.
constexpr std::array<std::pair<double, std::size_t>, 26> probe_groups{
    {{48, 1500}, {75, 452},  {79, 589},  {83, 723},  {87, 821},  {91, 852},  {95, 811},  {99, 722},  {103, 612},
     {107, 503}, {111, 407}, {115, 327}, {119, 262}, {123, 211}, {127, 172}, {131, 139}, {135, 116}, {139, 95},
     {143, 80},  {147, 67},  {151, 57},  {155, 49},  {159, 42},  {163, 36},  {167, 32},  {254, 323}}};

constexpr double probe_tolerance = 0.02;
/// For float16 the probe's values are scaled below 1, so that a row's squared norm fits that type. They stay exact.
constexpr double float16_probe_scale = 0x1p-8;
/// The most by which rounding to float16 changes a value, as a share of it.
constexpr double float16_half_step = 0x1p-11;

/// Only the centres are judged. The reference finds them from one column and the fewest rows.
class ProbeTask final : public Task {
 public:
  ProbeTask(const Shape& shape, int rounds, Precision precision, const data::fs::path& scratch)
      : Task({.shape =
                  {.n = shape.n, .d = shape.d, .k = probe_start.size(), .type = shape.type, .threads = shape.threads},
              .options = {.max_iter = rounds}},
             scratch),
        scale_(precision == Precision::float16 && !is_whole(shape.type) ? float16_probe_scale : 1),
        rounding_(precision == Precision::float16 ? float16_half_step : 0),
        right_(kmbench::run(*find_implementation(Problem::kmeans, "reference"),
                            probe_input({.n = probe_rows, .d = 1, .type = Element::float64}, rounds, scale_).job())) {
    const KMeansInput input = probe_input(shape, rounds, scale_);
    data::write_npy(add_input("points"), input.points, false);
    data::write_npy(add_input("start"), Points{input.start.data(), Element::float64, probe_start.size(), shape.d},
                    false);
    add_output("centres");
    add_output("labels");
  }

 private:
  Judgement judge(const Reply& /*reply*/, Worker& /*worker*/, std::size_t /*shift*/) override {
    const std::size_t d = request().shape.d;
    std::vector<double> centres(probe_start.size() * d);
    read_values("centres", centres);
    // A library that first subtracts the mean has no exact zeros, so their centre is passed over.
    for (std::size_t at = d; at < centres.size(); ++at) {
      const double right = right_.centres[at / d];
      const double off = std::abs(centres[at] - right);
      if (off <= probe_tolerance * scale_ + rounding_ * right) continue;
      if (!std::isfinite(off)) return Judgement::wrong("a centre is NaN or infinite");
      return Judgement::wrong(
          fmt::format("after {} rounds a centre is {} from the reference's, as when rounds or points are skipped; a "
                      "worker that means to must promise \"approximate\"",
                      request().options.max_iter, figure_text(off)));
    }
    return {.verdict = Verdict::close};
  }

  double scale_;
  double rounding_;
  KMeansResult right_;
};

}  // namespace

KMeansInput probe_input(const Shape& shape, int rounds, double scale) {
  std::vector<double> values;
  for (const auto& [place, rows] : probe_groups) values.insert(values.end(), rows, place * scale);
  Random random(1);
  for (std::size_t left = values.size(); left > 1; --left) std::swap(values[left - 1], values[random.below(left)]);
  KMeansInput input{.options = {.max_iter = rounds}, .threads = shape.threads};
  input.points = data::make_table(shape.type, shape.n, shape.d, [&](auto* x) {
    using T = Pointee<decltype(x)>;
    std::fill_n(x, shape.n * shape.d, data::stored<T>(0));
    for (std::size_t at = 0; at < values.size(); ++at) {
      const std::size_t first = shape.n * at / values.size();
      const std::size_t row = first + random.below(shape.n * (at + 1) / values.size() - first);
      std::fill_n(x + row * shape.d, shape.d, data::stored<T>(values[at]));
    }
  });
  for (const double value : probe_start) input.start.insert(input.start.end(), shape.d, value * scale);
  return input;
}

Reply probe_kmeans(Worker& worker, const Shape& shape, int rounds, const data::fs::path& scratch) {
  ProbeTask task(shape, rounds, worker.description().precision, scratch);
  Outcome outcome{worker.offer(task.request())};
  if (outcome.reply.status == Status::ok) outcome = task.run(worker, {.most = Verdict::close});
  const Reply& reply = outcome.reply;
  if (reply.short_of_gpu_memory) return reply;
  if (reply.status > Status::skipped) return Reply::of(reply.status, "in the probe: " + reply.reason);
  return Reply::of(Status::ok,
                   reply.status == Status::ok ? outcome.judgement.reason : "it declined it: " + reply.reason);
}

}  // namespace kmbench::bench
