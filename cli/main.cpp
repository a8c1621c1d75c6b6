// The command line's grammar.
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>

#include "bench/compare/comparison.hpp"
#include "bench/conformance/check.hpp"
#include "bench/machine/build_info.hpp"
#include "bench/worker/serve.hpp"
#include "cli/apply.hpp"
#include "cli/commands.hpp"
#include "cli/grammar.hpp"
#include "datasets/covtype.hpp"
#include "datasets/gpt2.hpp"
#include "kmbench/error.hpp"

namespace kmbench::bench {
namespace {

template <class Options>
void add_contenders(CLI::App& command, Options& options) {
  as_list(command.add_option("--impl", options.implementations, "Only these implementations"), "A,B");
  command.add_option("--external", options.externals, "Add your own: a shell command that speaks the worker protocol")
      ->allow_extra_args(false)
      ->type_name("NAME=COMMAND");
  as_list(
      command.add_option("--require", options.required, "Run these whatever they cost, and exit 3 if one is skipped"),
      "A,B");
  as_list(add_whole(command, "--ranks", options.launch.ranks, "Worker ranks for the MPI implementations", 1, 65536),
          "N,..");
  command.add_option("--launcher", options.launch.launcher, "Starts them; for example 'srun -n {ranks}'")
      ->type_name("COMMAND");
  command.add_option("--timeout", options.timeout, "Seconds that a worker has for each answer")
      ->check([](const std::string& text) {
        return std::strtod(text.c_str(), nullptr) > 0 ? "" : "it must be a positive number";
      })
      ->type_name("S");
}

Action add_list(CLI::App& command) {
  const auto json = std::make_shared<bool>();
  command.add_flag("--json", *json, "As JSON");
  return [=] { return list_command(*json); };
}

Action add_run(CLI::App& command) {
  const auto options = std::make_shared<RunOptions>();
  command.add_option("experiments", options->experiments, "Names or .json files (default: all that are built in)");
  command.add_option_function<std::string>(
      "--profile", [=](const std::string& word) { options->profile = named<Profile>(word, "profile"); },
      "quick, standard (default) or full");
  add_contenders(command, *options);
  as_list(add_whole(command, "--n", options->n, "These numbers of points", 1), "N,..");
  as_list(add_whole(command, "--k", options->k, "These numbers of clusters, or of neighbours", 1), "K,..");
  as_list(add_whole(command, "--d", options->d, "These numbers of columns", 1), "D,..");
  const auto take_types = [=](const Strings& names) {
    for (const std::string& name : names) options->types.push_back(named<Element>(name, "element type"));
  };
  as_list(command.add_option_function<Strings>("--type", take_types, "These element types, such as float16"), "T,..");
  command.add_option("--data", options->data, "Race whole fits on your own table, or give it to the experiments")
      ->type_name("FILE");
  command
      .add_option("--embeddings", options->embeddings,
                  "Your own in place of the generated ones, beside the other cases")
      ->type_name("FILE")
      ->excludes("--data");
  add_read_options(command, options->read);
  command.add_option("--baseline", options->baseline, "What speedups are measured over")->type_name("IMPL");
  add_whole(command, "--repetitions", options->repetitions, "Samples for each row, whatever they cost", 1, 100'000);
  add_whole(command, "--max-iter", options->max_iter, "The round limit", 0);
  add_threads(command, options->threads);
  command.add_option("--out", options->out, "The results folder (default: results/local)")->type_name("DIR");
  command.add_option("--label", options->label, "Your own version, for `history`")
      ->transform(without_credentials)
      ->type_name("TEXT");
  command.add_option("--export", options->exports, "Also write google-benchmark or github-action-benchmark JSON")
      ->allow_extra_args(false)
      ->type_name("FORMAT=FILE");
  command.add_flag("--paired", options->paired, "Sample in strict turns on the same CPUs, for `compare --pair`");
  command.add_flag("--cold", options->cold, "Empty the CPU's and the GPU's caches before each run");
  command.add_flag("--trusted", options->trusted, "Give every run the same input, as for a profiler, and audit nobody");
  command.add_flag("--full-reference", options->full_reference, "Run the reference even on a huge job");
  command.add_flag("--resume", options->resume, "Keep the rows that are in the folder, and measure the rest");
  command.add_flag("--verbose", options->verbose, "Print every row, as when experiments are named");
  command.add_flag("--dry-run", options->dry_run, "Show what would run");
  return [=] { return run_command(*options); };
}

void add_threshold(CLI::App& command, double& threshold, const std::string& help) {
  command.add_option("--threshold", threshold, help)
      ->transform([](std::string text) {
        if (text.ends_with('%')) text.pop_back();
        if (!text.empty() && text.find_first_not_of("0123456789.") == std::string::npos) return text;
        throw CLI::ValidationError("it must be a percentage, such as 10 or 2.5");
      })
      ->type_name("PERCENT");
}

Action add_compare(CLI::App& command) {
  const auto options = std::make_shared<CompareOptions>();
  command.add_option("old", options->before, "A results file or folder")->required();
  command.add_option("new", options->after, "Another, unless --pair is given");
  auto* pair = as_list(command.add_option("--pair", options->pair, "Two implementations within one run"), "OLD,NEW");
  as_list(command.add_option("--impl", options->implementations, "Only these implementations"), "A,B")->excludes(pair);
  command.add_option("--phase", options->phase, "The time to compare (default: total)")
      ->check(CLI::IsMember({"total", "solve"}));
  add_threshold(command, options->threshold, "The slowdown to allow, in per cent (default: 10)");
  command.add_flag("--allow-different-hardware", options->any_hardware, "Compare results from different machines");
  command.add_option("--markdown", options->markdown, "Also write Markdown, for a pull request")->type_name("FILE");
  return [=] { return compare_command(*options); };
}

Action add_report(CLI::App& command) {
  const auto folders = std::make_shared<Strings>();
  const auto out = std::make_shared<std::string>();
  command.add_option("results", *folders, "A results folder for each machine or run")->required()->type_name("DIR");
  command.add_option("--out", *out, "Where to write (default: report/ in the first folder)")->type_name("DIR");
  return [=] { return report_command(out->empty() ? Strings() : Strings{"--out=" + *out}, *folders); };
}

Action add_history(CLI::App& command) {
  const auto folders = std::make_shared<Strings>();
  const auto threshold = std::make_shared<double>(10);
  command.add_option("results", *folders, "A results folder for each run, or a folder of those")
      ->required()
      ->type_name("DIR");
  add_threshold(command, *threshold, "The least change that is a step, in per cent (default: 10)");
  const CLI::Option* json = command.add_flag("--json")->description("As JSON");
  return [=] {
    Strings options{"--history", fmt::format("--threshold={}", *threshold)};
    if (*json) options.emplace_back("--json");
    return report_command(options, *folders);
  };
}

Action add_check(CLI::App& command) {
  const auto options = std::make_shared<CheckOptions>();
  add_contenders(command, *options);
  command.add_flag("--small", options->small, "Leave out the large cases, as under a sanitizer");
  command.add_option("--out", options->out, "Where a failing case is saved (default: results/local)")->type_name("DIR");
  return [=] { return check(*options, Janitor()) ? exit_status::fine : exit_status::failure; };
}

Action add_fetch(CLI::App& command) {
  const auto names = std::make_shared<Strings>(Strings{"covtype"});
  command.add_option("datasets", *names, "covtype (11 MB; the default) or gpt2 (154 MB)")
      ->check(CLI::IsMember({"covtype", "gpt2"}));
  return [=] {
    for (const std::string& name : *names)
      fmt::print("{}\n", (name == "gpt2" ? data::find_gpt2(true) : data::find_covtype(true)).string());
    return exit_status::fine;
  };
}

Action add_worker(CLI::App& command) {
  const CLI::Option* name = command.add_option("implementation")->required();
  return [=] {
    require_known({name->as<std::string>()}, known_contenders({}));
    return serve(name->as<std::string>());
  };
}

struct Command {
  const char* name;
  const char* summary;
  Action (*add)(CLI::App&);
};

constexpr std::array commands{
    Command{"list", "The experiments and implementations, and why any cannot run here", add_list},
    Command{"run", "Measure experiments, and check every answer", add_run},
    Command{"report", "Write a page, figures and tables from results", add_report},
    Command{"compare", "Find what became slower between two runs", add_compare},
    Command{"history", "Show times over labelled runs, and where a step began", add_history},
    Command{"check", "Run the conformance cases", add_check},
    Command{"fit", "Cluster a table of your own", add_fit},
    Command{"quantize", "Paint an image in k colours, or segment a grey one", add_quantize},
    Command{"nearest", "Find the nearest neighbours of each point, or of queries", add_nearest},
    Command{"fetch", "Download a data set, ahead of an offline run", add_fetch},
    Command{"worker", "Serve one implementation on standard input and output", add_worker},
};

int dispatch(std::span<char*> arguments) {
  CLI::App app("Checked benchmarks of k-means and nearest-neighbour search", "kmbench");
  app.set_version_flag("--version", fmt::format("kmbench {} ({})", build_info.version, build_info.commit));
  app.require_subcommand(1);
  app.failure_message([](const CLI::App* command, const CLI::Error& error) {
    return without_credentials(CLI::FailureMessage::simple(command, error));
  });
  Strings names;
  std::vector<Action> actions;
  for (const Command& command : commands) {
    names.emplace_back(command.name);
    actions.push_back(command.add(*app.add_subcommand(command.name, command.summary)));
  }
  if (arguments.size() < 2) {
    fmt::print(stderr, "{}", app.help());
    return exit_status::bad_input;
  }
  if (*arguments[1] != '-') index_of(arguments[1], names, "command");
  try {
    app.parse(static_cast<int>(arguments.size()), arguments.data());
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? exit_status::fine : exit_status::bad_input;
  }
  return actions.at(index_of(app.get_subcommands().front()->get_name(), names, "command"))();
}

/// Every file is whole at every moment, and the janitor ends the workers, so there is nothing to do but say so.
extern "C" void on_interrupt(int /*signal*/) {
  constexpr std::string_view message = "\nkmbench: interrupted; `run --resume` keeps the rows measured so far\n";
  [[maybe_unused]] const auto written = write(STDERR_FILENO, message.data(), message.size());
  _exit(exit_status::interrupted);
}

int complain(std::string_view message, int status) {
  const std::string line = "kmbench: " + printable(message) + '\n';
  static_cast<void>(std::fputs(line.c_str(), stderr));
  return status;
}

}  // namespace
}  // namespace kmbench::bench

int main(int argc, char** argv) {
  using namespace kmbench::bench;
  // A closed pipe or a file that grows too large should be an error with a message, and not a silent death.
  for (const int signal : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(signal, SIG_IGN));
  if (argc > 1 && std::string_view(argv[1]) == "run") static_cast<void>(std::signal(SIGINT, on_interrupt));
  const ExitGuard guard;
  try {
    const int status = dispatch({argv, static_cast<std::size_t>(argc)});
    const std::string reason = std::fflush(stdout) == 0 ? "an earlier write failed" : kmbench::data::system_reason();
    if (std::ferror(stdout) == 0) return status;
    return complain("cannot write to standard output: " + reason,
                    status == exit_status::fine ? exit_status::bad_input : status);
  } catch (const kmbench::InputError& error) {
    return complain(error.what(), exit_status::bad_input);
  } catch (const std::bad_alloc&) {
    return complain("out of memory", exit_status::failure);
  } catch (const std::exception& error) {
    return complain(error.what(), exit_status::failure);
  }
}
