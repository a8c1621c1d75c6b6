#include "bench/run/task.hpp"

#include <fmt/core.h>

#include <numeric>
#include <random>

#include "datasets/npy.hpp"
#include "kmbench/error.hpp"
#include "library/core/random.hpp"

namespace kmbench::bench {
namespace {

/// Empty if the times could be true. The rates are beyond any core's first-level cache, and any card's memory.
std::string why_impossible(const Outcome& outcome, const Request& request, Hardware hardware) {
  const Shape& shape = request.shape;
  const std::vector<double>& totals = outcome.reply.seconds.at("total");
  const double sum = std::accumulate(totals.begin(), totals.end(), 0.0);
  // A coarse clock may round each run up.
  if (sum > 1.05 * outcome.wall_seconds + 0.02) {
    return fmt::format("it reports {} in all, and the whole visit took {}", seconds_text(sum),
                       seconds_text(outcome.wall_seconds));
  }
  const double rate = hardware == Hardware::gpu ? 30e12 : 700e9 * shape.threads;
  const double least = std::ranges::min(totals);
  if (request.settings.call == Call::kneighbors) return {};  // the points were read when the index was built
  if (least >= static_cast<double>(shape.point_bytes()) / rate) return {};
  return fmt::format("it reports {:.3g} s for a run, in which its {} of points cannot be read once", least,
                     bytes_text(shape.point_bytes()));
}

void write_shifted(const data::fs::path& path, const Points& table, std::size_t shift) {
  const std::string_view bytes(static_cast<const char*>(table.data), table.bytes());
  const std::size_t cut = shift * table.d * size_of(table.type);
  data::write_file(path, {data::npy_header(table), bytes.substr(cut), bytes.substr(0, cut)}, false);
}

void append(const Timings& from, Timings& to) {
  for (const auto& [name, values] : from) to[name].insert(to[name].end(), values.begin(), values.end());
}

}  // namespace

Task::Task(Request request, const data::fs::path& scratch)
    : request_(std::move(request)), secret_(std::random_device()()) {
  static int made = 0;
  folder_ = scratch / fmt::format("job-{}", ++made);
  data::fs::create_directory(folder_);
  request_.op = Op::run;
}

Task::~Task() {
  std::error_code ignored;
  data::fs::remove_all(folder_, ignored);
}

data::fs::path Task::add_input(const std::string& name) { return request_.files[name] = folder_ / (name + ".npy"); }

void Task::add_output(const std::string& name) { outputs_.push_back(add_input(name)); }

data::Table Task::read_table(const std::string& name, std::size_t values) const {
  const std::string& path = request_.files.at(name);
  if (!data::fs::exists(path)) throw InputError(fmt::format("it wrote no {}", name));
  data::Table table = data::parse_npy(data::read_file(path), "its " + name);
  if (table.n * table.d != values)
    throw InputError(fmt::format("its {} hold {} values, not {}", name, table.n * table.d, values));
  return table;
}

void Task::read_values(const std::string& name, std::span<double> values, std::size_t shift) const {
  read_table(name, values.size()).visit([&](const auto* x) {
    std::rotate_copy(x, x + (values.size() - shift), x + values.size(), values.begin());
  });
}

void Task::read_indices(const std::string& name, std::size_t limit, const Labels& indices, std::size_t shift) const {
  read_table(name, indices.n).visit([&](const auto* values) {
    indices.visit([&](auto* index) {
      std::size_t bad = indices.n;
#pragma omp parallel for num_threads(request_.shape.threads) reduction(min : bad) if (indices.n > 1'000'000)
      for (std::size_t i = 0; i < indices.n; ++i) {
        const double value = values[i];
        const bool in_range = value >= 0 && value < static_cast<double>(limit);
        auto& place = index[i + shift - (i + shift < indices.n ? 0 : indices.n)];
        if (in_range) place = static_cast<Pointee<decltype(index)>>(value);
        if (!in_range || place != value) bad = std::min(bad, i);
      }
      if (bad == indices.n) return;
      throw InputError(fmt::format("its {} give point {} the index {}, which is not from 0 to {}", name, bad,
                                   static_cast<double>(values[bad]), limit - 1));
    });
  });
}

data::fs::path Task::variant_of(const std::string& name) const { return folder_ / ("other-" + name + ".npy"); }

Reply Task::ask(Worker& worker, const Request& request) const {
  // Another worker's answer must not pass for this one's.
  for (const std::string& path : outputs_) data::fs::remove(path);
  return worker.ask(request);
}

Reply Task::run_with_limit(Worker& worker, int max_iter) const {
  Request request = request_;
  request.options.max_iter = max_iter;
  return ask(worker, request);
}

Reply Task::run_on(Worker& worker, data::Table points) const {
  Request request = request_;
  data::write_npy(request.files["points"] = variant_of("points"), std::exchange(points, {}), false);
  Reply reply = ask(worker, request);
  data::fs::remove(variant_of("points"));
  return reply;
}

Outcome Task::ask_timed(Worker& worker, const Request& request) const {
  const Hardware hardware = worker.description().hardware;
  const auto throttled = [&] { return hardware == Hardware::gpu ? ThrottledTime::so_far() : ThrottledTime(); };
  cpu_device().rest();
  const ThrottledTime throttled_before = throttled();
  const CoreUse before = worker.core_use();
  const auto start = Clock::now();
  Outcome outcome{ask(worker, request)};
  outcome.wall_seconds = seconds_since(start);
  outcome.contention = {before, worker.core_use(), outcome.wall_seconds};
  outcome.throttled = throttled() - throttled_before;
  if (outcome.reply.status != Status::ok) return outcome;
  if (const std::string why = why_impossible(outcome, request, hardware); !why.empty())
    outcome.reply = Reply::of(Status::failed, "an impossible time: " + why);
  return outcome;
}

Judgement Task::verdict_on(const Reply& reply, Worker& worker, std::size_t shift, Verdict most) try {
  const Verdict promise = std::min({worker.description().promise, most, best_verdict()});
  Judgement judgement = judge(reply, worker, shift);
  if (judgement.verdict == Verdict::exact && promise == Verdict::exact && reply.distinct_answers > 1)
    return Judgement::wrong(fmt::format("its runs gave {} different answers", reply.distinct_answers));
  if (judgement.verdict >= Verdict::drifted && judgement.verdict < promise) {
    judgement.reason = fmt::format("it promises to be {}, but {}", word_for(promise), judgement.reason);
    judgement.verdict = Verdict::wrong;
  }
  return judgement;
} catch (const InputError& error) {
  return Judgement::wrong(error.what());
}

Outcome Task::run_one_by_one(Worker& worker, const Request& whole, Verdict most) {
  const auto began = Clock::now();
  Outcome all;
  // A warm-up in the same request must not give the answer away, as a search's would, or that of a job of one round.
  const bool warms_within = descriptor_of(whole.problem).has_rounds && whole.options.max_iter > 1;
  if (whole.warm_up && !warms_within) all.reply = ask(worker, request_);
  if (all.reply.status != Status::ok) return all;
  all.reply = {};
  for (std::size_t run = 0; run < whole.runs; ++run) {
    Request request = request_;
    // A worker rests after each request, which would show in a short run.
    request.warm_up = warms_within && (whole.warm_up || whole.runs > 1);
    request.ceilings = whole.ceilings;
    for (const char* name : {"points", "weights"}) {
      if (!whole.files.contains(name)) continue;
      write_shifted(request.files[name] = variant_of(name), data::read_npy(whole.files.at(name)), whole.shifts[run]);
    }
    Outcome one = ask_timed(worker, request);
    if (one.reply.status != Status::ok) return one;
    append(one.reply.seconds, all.reply.seconds);
    append(one.reply.counters, all.reply.counters);
    all.contention += one.contention;
    all.throttled += one.throttled;
    if (run != whole.judged) continue;
    all.judgement = verdict_on(one.reply, worker, whole.shifts[run], most);
    all.reply.iterations = one.reply.iterations;
    all.reply.details = one.reply.details;
  }
  for (Timings* lists : {&all.reply.seconds, &all.reply.counters})
    std::erase_if(*lists, [&](const auto& list) { return list.second.size() != whole.runs; });
  all.wall_seconds = seconds_since(began);
  return all;
}

Outcome Task::run(Worker& worker, const Visit& visit) {
  Request request = request_;
  request.runs = visit.runs;
  request.warm_up = visit.warm_up;
  request.ceilings = visit.warm_up && ceilings_;
  if (visit.shifting != Shifting::none) {
    std::random_device entropy;
    Random random(entropy(), entropy());
    for (std::size_t run = 0; run < visit.runs; ++run) request.shifts.push_back(random.below(request.shape.n));
    request.judged = random.below(visit.runs);
    // An answer can depend on the order of the rows, so every worker is judged on the same ones.
    request.shifts[*request.judged] = Random(secret_, visit.number).below(request.shape.n);
  }
  if (visit.shifting == Shifting::by_supervisor) return run_one_by_one(worker, request, visit.most);
  Outcome outcome = ask_timed(worker, request);
  if (outcome.reply.status == Status::ok)
    outcome.judgement = verdict_on(outcome.reply, worker, request.shift_of(request.judged_run()), visit.most);
  return outcome;
}

data::fs::path Task::save(const data::fs::path& folder) const {
  data::fs::create_directories(folder);
  Request request = request_;
  for (auto& [name, path] : request.files) {
    const data::fs::path copy = data::fs::absolute(folder / (name + ".npy"));
    if (!contains(outputs_, path)) data::write_file(copy, {data::read_file(path).bytes});
    path = copy;
  }
  data::write_file(folder / "request.json", {line_of(request)});
  return folder / "request.json";
}

std::size_t task_bytes(const Case& job, bool external) {
  const Shape shape = shape_of(job, 1);
  const std::size_t distances = job.settings.call == Call::transform ? shape.n * shape.k * sizeof(double) : 0;
  return 2 * distances + (external ? 3 : 2) * (shape.n + shape.queries + job.held_out) * shape.d * size_of(shape.type) +
         4 * output_bytes(job.problem, shape);
}

}  // namespace kmbench::bench
