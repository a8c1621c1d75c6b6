#include "bench/worker/protocol.hpp"

#include <algorithm>

#include "bench/support/json.hpp"

namespace kmbench::bench {
namespace {

/// `total` is worked out here, so that a worker cannot leave a phase out of it.
void check_timings(Timings& seconds, std::size_t runs) {
  if (!seconds.contains("solve")) throw InputError(R"("seconds" has no "solve")");
  seconds.try_emplace("load", runs);
  seconds.try_emplace("fetch", runs);
  seconds.erase("total");
  for (const auto& [phase, samples] : seconds) {
    const bool may_be_zero = phase != "solve";
    const auto valid = [=](double time) { return std::isfinite(time) && (time > 0 || (may_be_zero && time == 0)); };
    if (samples.size() != runs || !std::ranges::all_of(samples, valid)) {
      throw InputError(fmt::format("\"{}\" must hold a positive time for each of the {} runs", phase, runs));
    }
  }
  for (std::size_t run = 0; run < runs; ++run) {
    seconds["total"].push_back(seconds["load"][run] + seconds["solve"][run] + seconds["fetch"][run]);
  }
}

void check_counters(const Timings& counters, std::size_t runs) {
  for (const auto& [name, values] : counters) {
    if (values.size() != runs || !std::ranges::all_of(values, [](double value) { return std::abs(value) <= 1e300; }))
      throw InputError(fmt::format("the counter \"{}\" must hold a number for each of the {} runs", name, runs));
  }
}

void check_runs(const Request& request) {
  const auto in_range = [&](std::size_t shift) { return shift < request.shape.n; };
  if (!request.shifts.empty() &&
      (request.shifts.size() != request.runs || !std::ranges::all_of(request.shifts, in_range)))
    throw InputError(R"("shifts" must hold a row number for each run)");
  if (request.judged_run() >= request.runs) throw InputError(R"("runs" must be 1 or more, and "judged" less than it)");
}

}  // namespace

std::string why_unsupported(const Request& request, std::span<const std::string> supported) {
  KMeansOptions options = request.options;
  // Each of a search's further metrics has a name of its own in `supports`.
  if (options.metric > Metric::cosine) options.metric = Metric::euclidean;
  std::string reason = unsupported_option(options, request.shape.weighted, supported);
  const FitSettings plain;
  const auto check = [&](const char* name, auto value, auto usual) {
    if (value != usual && std::ranges::count(supported, name) == 0)
      reason = fmt::format("it does not support the option {}", name);
  };
  for_each_fit_setting(check, request.settings, plain);
  if (reason.empty() && !descriptor_of(request.problem).has_rounds)
    reason = unsupported_search(request.shape, supported);
  check("call", request.settings.call, Call::none);
  check("cold", request.cold_bytes > 0, false);
  return reason.empty() ? unsupported_type(request.shape.type, supported) : reason;
}

std::string line_of(const Request& request) {
  Json json{{"op", word_for(request.op)}, {"problem", word_for(request.problem)}};
  if (request.op != Op::describe) {
    const Shape& shape = request.shape;
    json.update({{"n", shape.n}, {"d", shape.d}, {"type", word_for(shape.type)}, {"threads", shape.threads}});
    const auto write = [&](const OptionEntry& option, const auto& value, const auto& usual) {
      if (option.universal || value != usual) json[option.name] = json_from(value);
    };
    write({"call", false}, request.settings.call, Call::none);
    if (descriptor_of(request.problem).has_rounds) {
      json["k"] = shape.k;
      const KMeansOptions defaults;
      for_each_option(write, request.options, defaults);
      const FitSettings plain;
      for_each_fit_setting([&](const char* name, auto value, auto usual) { write({name, false}, value, usual); },
                           request.settings, plain);
      if (shape.weighted) json["weighted"] = true;
      if (!request.init.empty()) json.update({{"init", request.init}, {"seed", request.seed}});
    } else {
      write({"k", false}, shape.neighbours_each(), 1U);
      write({"n_queries", false}, shape.queries, 0U);
      write({"masked", false}, shape.masked, false);
      write({"metric", false}, request.options.metric, Metric::euclidean);
      write({"strategy", false}, request.options.strategy, "");
    }
  }
  if (request.op == Op::run)
    json.update({{"files", request.files}, {"runs", request.runs}, {"warm_up", request.warm_up}});
  if (request.ceilings) json["ceilings"] = true;
  if (!request.shifts.empty()) json["shifts"] = request.shifts;
  if (request.judged) json["judged"] = *request.judged;
  if (request.cold_bytes > 0) json["cold_bytes"] = request.cold_bytes;
  return text_of(json) + '\n';
}

Request parse_request(std::string_view line) {
  return read_json(line, "the request", [](const Json& json) {
    Request request{.op = required<Op>(json, "op"), .problem = required<Problem>(json, "problem")};
    read_key(json, "n", request.shape.n);
    read_key(json, "d", request.shape.d);
    read_key(json, "k", request.shape.k);
    read_key(json, "n_queries", request.shape.queries);
    read_key(json, "type", request.shape.type);
    read_key(json, "threads", request.shape.threads);
    if (request.shape.threads < 1) throw InputError(R"("threads" must be 1 or more)");
    request.options.max_iter = 0;
    for_each_option([&](const OptionEntry& option, auto& value) { read_key(json, option.name, value); },
                    request.options);
    for_each_fit_setting([&](const char* name, auto& value) { read_key(json, name, value); }, request.settings);
    read_key(json, "call", request.settings.call);
    read_key(json, "weighted", request.shape.weighted);
    read_key(json, "masked", request.shape.masked);
    read_key(json, "init", request.init);
    read_key(json, "seed", request.seed);
    read_key(json, "files", request.files);
    read_key(json, "runs", request.runs);
    read_key(json, "warm_up", request.warm_up);
    read_key(json, "ceilings", request.ceilings);
    read_key(json, "shifts", request.shifts);
    read_key(json, "judged", request.judged);
    read_key(json, "cold_bytes", request.cold_bytes);
    check_runs(request);
    return request;
  });
}

std::string line_of(const Reply& reply, Op op) {
  Json json{{"status", word_for(reply.status)}, {"reason", json_or_null(reply.reason)}};
  if (op == Op::describe) {
    json.update({{"source", reply.source},
                 {"summary", reply.summary},
                 {"hardware", word_for(reply.hardware)},
                 {"device", reply.device},
                 {"precision", word_for(reply.precision)},
                 {"promise", word_for(reply.promise)},
                 {"timer", reply.timer},
                 {"supports", reply.supports},
                 {"strategies", reply.strategies}});
  }
  if (op == Op::offer) json.update({{"host_bytes", reply.host_bytes}, {"work", reply.work}});
  if (op == Op::run) {
    json.update(
        {{"seconds", reply.seconds}, {"iterations", reply.iterations}, {"distinct_answers", reply.distinct_answers}});
    if (!reply.details.empty()) json["details"] = json_of(reply.details);
    if (reply.converged) json["converged"] = *reply.converged;
  }
  return text_of(json) + '\n';
}

Reply parse_reply(std::string_view line, const Request& request) {
  return read_json(line, "its reply breaks the protocol", [&](const Json& json) {
    Reply reply{.status = required<Status>(json, "status")};
    read_key(json, "reason", reply.reason);
    if (reply.status != Status::ok && reply.reason.empty()) reply.reason = "the worker gave no reason";
    read_key(json, "source", reply.source);
    read_key(json, "summary", reply.summary);
    read_key(json, "hardware", reply.hardware);
    read_key(json, "device", reply.device);
    read_key(json, "precision", reply.precision);
    read_key(json, "promise", reply.promise);
    if (reply.promise == Verdict::wrong) reply.promise = Verdict::drifted;
    read_key(json, "timer", reply.timer);
    read_key(json, "supports", reply.supports);
    read_key(json, "strategies", reply.strategies);
    read_key(json, "host_bytes", reply.host_bytes);
    read_key(json, "work", reply.work);
    if (request.op != Op::run || reply.status != Status::ok) return reply;
    reply.seconds = required<Timings>(json, "seconds");
    check_timings(reply.seconds, request.runs);
    read_key(json, "counters", reply.counters);
    check_counters(reply.counters, request.runs);
    if (descriptor_of(request.problem).has_rounds) reply.iterations = required<int>(json, "iterations");
    read_key(json, "converged", reply.converged);
    read_key(json, "distinct_answers", reply.distinct_answers);
    reply.details = fields_of(json.value("details", Json::object()));
    return reply;
  });
}

}  // namespace kmbench::bench
