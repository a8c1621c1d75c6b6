#include "bench/run/task.hpp"

#include <fmt/core.h>

#include <numeric>

#include "datasets/npy.hpp"
#include "kmbench/error.hpp"

namespace kmbench::bench {
namespace {

data::Table read_output(const Request& request, const std::string& name, std::size_t values) {
  const std::string& path = request.files.at(name);
  if (!data::fs::exists(path)) throw InputError(fmt::format("it wrote no {}", name));
  data::Table table = data::parse_npy(data::read_file(path), "its " + name);
  if (table.n * table.d != values)
    throw InputError(fmt::format("its {} hold {} values, not {}", name, table.n * table.d, values));
  return table;
}

/// Empty if the times could be true. The rates are beyond any core's first-level cache, and any card's memory.
std::string why_impossible(const Outcome& outcome, const Shape& shape, Hardware hardware) {
  const std::vector<double>& totals = outcome.reply.seconds.at("total");
  const double sum = std::accumulate(totals.begin(), totals.end(), 0.0);
  // A coarse clock may round each run up.
  if (sum > 1.05 * outcome.wall_seconds + 0.02) {
    return fmt::format("it reports {} in all, and the whole visit took {}", seconds_text(sum),
                       seconds_text(outcome.wall_seconds));
  }
  const double rate = hardware == Hardware::gpu ? 30e12 : 700e9 * shape.threads;
  const double least = std::ranges::min(totals);
  if (least >= static_cast<double>(shape.point_bytes()) / rate) return {};
  return fmt::format("it reports {:.3g} s for a run, in which its {} of points cannot be read once", least,
                     bytes_text(shape.point_bytes()));
}

}  // namespace

Task::Task(Request request, const data::fs::path& scratch) : request_(std::move(request)) {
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

void Task::read_values(const std::string& name, std::span<double> values) const {
  read_output(request_, name, values.size()).visit_any([&](const auto* x) {
    std::copy_n(x, values.size(), values.begin());
  });
}

void Task::read_indices(const std::string& name, std::size_t limit, const Labels& indices) const {
  read_output(request_, name, indices.n).visit_any([&](const auto* values) {
    indices.visit([&](auto* index) {
      std::size_t bad = indices.n;
#pragma omp parallel for num_threads(request_.shape.threads) reduction(min : bad) if (indices.n > 1'000'000)
      for (std::size_t i = 0; i < indices.n; ++i) {
        const double value = values[i];
        const bool in_range = value >= 0 && value < static_cast<double>(limit);
        if (in_range) index[i] = static_cast<Pointee<decltype(index)>>(value);
        if (!in_range || index[i] != value) bad = std::min(bad, i);
      }
      if (bad == indices.n) return;
      throw InputError(fmt::format("its {} give point {} the index {}, which is not from 0 to {}", name, bad,
                                   static_cast<double>(values[bad]), limit - 1));
    });
  });
}

Reply Task::run_untimed(Worker& worker, int max_iter) const {
  for (const std::string& path : outputs_) data::fs::remove(path);
  Request request = request_;
  request.options.max_iter = max_iter;
  request.runs = 1;
  request.warm_up = request.ceilings = false;
  return worker.ask(request);
}

Outcome Task::run(Worker& worker, std::size_t runs, bool warm_up, Verdict most) {
  // Another worker's answer must not pass for this one's.
  for (const std::string& path : outputs_) data::fs::remove(path);
  request_.runs = runs;
  request_.warm_up = warm_up;
  request_.ceilings = warm_up && ceilings_;
  const Verdict promise = std::min(worker.description().promise, most);
  cpu_device().rest();
  const CoreUse before = worker.core_use();
  const auto start = Clock::now();
  Outcome outcome{worker.ask(request_)};
  outcome.wall_seconds = seconds_since(start);
  outcome.contention = {before, worker.core_use(), outcome.wall_seconds};
  if (outcome.reply.status != Status::ok) return outcome;

  if (const std::string why = why_impossible(outcome, request_.shape, worker.description().hardware); !why.empty()) {
    outcome.reply = Reply::of(Status::failed, "an impossible time: " + why);
    return outcome;
  }

  Judgement& judgement = outcome.judgement;
  try {
    judgement = judge(outcome.reply, worker);
  } catch (const InputError& error) {
    judgement = Judgement::wrong(error.what());
  }
  if (judgement.verdict == Verdict::exact && promise == Verdict::exact && outcome.reply.distinct_answers > 1) {
    judgement =
        Judgement::wrong(fmt::format("{} runs gave {} different answers", runs, outcome.reply.distinct_answers));
  }
  if (judgement.verdict != Verdict::wrong && judgement.verdict < promise) {
    judgement.reason = fmt::format("it promises to be {}, but {}", word_for(promise), judgement.reason);
    judgement.verdict = Verdict::wrong;
  }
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

std::size_t task_bytes(const Case& job) {
  const Shape shape = shape_of(job, 1);
  return 2 * shape.point_bytes() + 4 * output_bytes(job.problem, shape);
}

}  // namespace kmbench::bench
