#include "cli/apply.hpp"

#include <charconv>
#include <cmath>
#include <memory>

#include "bench/support/names.hpp"
#include "cli/commands.hpp"
#include "library/kmeans/start.hpp"

namespace kmbench::bench {
namespace {

/// An option whose one word `take` turns into a value.
void add_word(CLI::App& command, const std::string& name, const std::string& shape, const std::string& help,
              const std::function<void(const std::string&)>& take) {
  command.add_option_function<std::string>(name, take, help)->type_name(shape);
}

void add_text(CLI::App& command, const std::string& name, const std::string& shape, std::string& value,
              const std::string& help) {
  command.add_option(name, value, help)->type_name(shape)->required(name.front() != '-');
}

char delimiter_of(const std::string& word) {
  if (word == "tab" || word == "\\t") return '\t';
  if (word == "space") return ' ';
  if (word.size() == 1 && std::string_view(",;|:\t ").find(word[0]) != std::string_view::npos) return word[0];
  throw InputError(fmt::format("--delimiter is \"{}\"; it must be one of , ; | : tab space", word));
}

bool is_first_of(const std::string& word, std::string_view option, std::string_view first, std::string_view second) {
  if (word == first || word == second) return word == first;
  throw InputError(fmt::format(R"({} is "{}"; it must be "{}" or "{}")", option, word, first, second));
}

void add_yes_or_no(CLI::App& command, const std::string& name, std::optional<bool>& value, const std::string& help) {
  add_word(command, name, "yes|no", help,
           [name, &value](const std::string& word) { value = is_first_of(word, name, "yes", "no"); });
}

data::ImageSize image_size_of(const std::string& word) {
  data::ImageSize size;
  const char* end = word.data() + word.size();
  const char* at = std::from_chars(word.data(), end, size.width).ptr;
  if (at != end && (*at == 'x' || *at == 'X')) at = std::from_chars(at + 1, end, size.height).ptr;
  if (at == end && size.width > 0 && size.height > 0) return size;
  throw InputError(fmt::format("--size is \"{}\"; it must be WIDTHxHEIGHT, such as 640x480", word));
}

double amount_of(const std::string& word, std::string_view option, std::string_view example) {
  double amount = 0;
  const char* end = word.data() + word.size();
  const auto [at, error] = std::from_chars(word.data(), end, amount);
  if (error == std::errc() && at == end && std::isfinite(amount) && amount >= 0) return amount;
  throw InputError(fmt::format("{} is \"{}\"; it must be a number, 0 or more, such as {}", option, word, example));
}

void add_file(CLI::App& command, const std::string& name, std::string& value, const std::string& help) {
  add_word(command, name, "FILE", help, [name, &value](const std::string& word) {
    if (word.empty()) throw InputError(name + " is empty; give a file");
    value = word;
  });
}

void add_fit_options(CLI::App& command, FitRequest& request) {
  FitOptions& fit = request.fit;
  add_whole(command, "-k,--k", fit.k, "The number of clusters (may be left out with --init FILE)", 1);
  add_text(command, "--init", "START", fit.init,
           fmt::format("{}, or a file of centres (default: {})", engine::start_choices, fit.init));
  add_whole(command, "--passes", fit.passes, "Search for the start in so many passes over the points", 1,
            engine::most_search_passes);
  add_whole(command, "--seed", fit.seed, "For the start (default: 1)", 0, 999'999'999'999'999'999);
  add_whole(command, "--restarts", fit.restarts, "Try this many seeds, and keep the least inertia (default: 1)", 1);
  add_whole(command, "--max-iter", fit.max_iter, "The round limit; 0 only labels the points (default: 300)", 0);
  add_word(command, "--tol", "T", "Also stop once the centres move by this share of the variance (default: 0)",
           [&fit](const std::string& word) { fit.tol = amount_of(word, "--tol", "1e-4"); });
  add_word(command, "--empty", "keep|relocate",
           "An empty cluster keeps its centre, or takes the farthest point (default: keep)",
           [&fit](const std::string& word) {
             fit.empty =
                 is_first_of(word, "--empty", "keep", "relocate") ? EmptyClusters::keep : EmptyClusters::relocate;
           });
  command.add_flag("--integer-centroids", fit.integer_centroids, "Truncate each mean, as Toscano does");
  add_text(command, "--impl", "NAME", fit.implementation, "From `kmbench list` (default: the faster tuned one)");
  add_text(command, "--strategy", "NAME", fit.strategy, "Force one from `kmbench list`; the answer stays the same");
  add_threads(command, fit.threads);
  add_text(command, "--labels", "OUT", request.labels, "Write each point's cluster, counted from 0");
  add_text(command, "--centroids", "OUT", request.centroids, "Write the centres, as .csv, .tsv, .txt or .npy");
  command.add_flag("--json", request.json, "Print the result as JSON");
}

constexpr const char* table_help =
    "Text (CSV, TSV, blanks), ARFF, .npy, safetensors, .fvecs, .bvecs, PLY, PCD, .pts or an image, gzipped or not; - "
    "is standard input";

}  // namespace

void add_read_options(CLI::App& command, data::ReadOptions& options) {
  as_list(command.add_option("--columns", options.columns, "By name, number from 1, or range (default: all numeric)"),
          "A,B");
  as_list(command.add_option("--exclude", options.exclude, "Leave these columns out"), "A,B");
  command.add_flag("--drop-missing", options.drop_missing, "Leave out the rows with an empty, NaN or infinite value");
  as_list(command.add_option("--skip-lines", options.skip_lines, "Lines that are not part of the table, such as 1-3,7"),
          "L,..");
  add_text(command, "--tensor", "NAME", options.tensor, "Of a safetensors file (default: its only matrix)");
  add_word(command, "--delimiter", "C", "One of , ; | : tab space (default: found from the text)",
           [&options](const std::string& word) { options.delimiter = delimiter_of(word); });
  add_word(
      command, "--decimal", "C", "The decimal mark, . or , (default: found from the text)",
      [&options](const std::string& word) { options.decimal = is_first_of(word, "--decimal", ".", ",") ? '.' : ','; });
  add_yes_or_no(command, "--header", options.header, "Whether a line names the columns (default: found from the text)");
  add_yes_or_no(command, "--comments", options.comments,
                "Whether lines that start with #, % or // are comments (default: unless they read as rows)");
  add_yes_or_no(command, "--totals", options.totals,
                "Whether rows that look like totals are, and are dropped (default: refuse them)");
}

Action add_fit(CLI::App& command) {
  const auto request = std::make_shared<FitRequest>();
  add_text(command, "file", "FILE", request->file,
           std::string(table_help) + ". Sparse rows: Matrix Market or svmlight");
  add_fit_options(command, *request);
  add_word(command, "--weights", "COLUMN|FILE", "A weight for each point, from 0 to 1e100",
           [=](const std::string& word) {
             if (word.empty()) throw InputError("--weights is empty; give a column or a file");
             request->weights = word;
           });
  add_word(command, "--metric", "euclidean|cosine",
           "cosine scales rows and centres to unit length (default: euclidean)", [=](const std::string& word) {
             request->fit.metric =
                 is_first_of(word, "--metric", "euclidean", "cosine") ? Metric::euclidean : Metric::cosine;
           });
  add_whole(command, "--size-min", request->fit.size_min, "Give every cluster at least so many points", 0);
  add_whole(command, "--size-max", request->fit.size_max, "Give every cluster at most so many points", 1);
  add_text(command, "--distances", "OUT", request->distances, "Write each point's distance from its own centre");
  command.add_flag("--standardize", request->standardize, "Give each column a mean of 0 and a variance of 1 first");
  add_read_options(command, request->read);
  return [=] {
    fit_command(*request);
    return exit_status::fine;
  };
}

Action add_quantize(CLI::App& command) {
  const auto request = std::make_shared<QuantizeRequest>();
  add_text(command, "in", "FILE", request->file, "A PNG, JPEG, TIFF, PGM, PPM or .raw image; - is standard input");
  add_text(command, "out", "FILE", request->out, "The painted image, in the format that its name ends in");
  add_fit_options(command, *request);
  add_text(command, "--palette", "OUT", request->palette, "Write the painted colours, as a table, .raw or an image");
  add_word(command, "--size", "WxH", "The size of a .raw image",
           [=](const std::string& word) { request->size = image_size_of(word); });
  return [=] {
    quantize_command(*request);
    return exit_status::fine;
  };
}

Action add_nearest(CLI::App& command) {
  const auto request = std::make_shared<NearestRequest>();
  add_text(command, "file", "FILE", request->file, table_help);
  add_file(command, "--queries", request->queries,
           "Find the neighbours of these rows (default: of the points themselves)");
  add_whole(command, "-k,--k", request->k, "How many neighbours each (default: 1)", 1);
  add_word(command, "--radius", "R", "Find all the neighbours within this distance, and not k",
           [=](const std::string& word) { request->radius = amount_of(word, "--radius", "0.5"); });
  command.get_option("--radius")->excludes("--k");
  add_word(command, "--metric", "NAME",
           "euclidean, sqeuclidean, cosine (1 - cos) or inner_product (default: euclidean)",
           [=](const std::string& word) { request->metric = named<Metric>(word, "metric"); });
  add_file(command, "--mask", request->mask, "A 1 or 0 for each point, which says whether it can be a neighbour");
  add_text(command, "--neighbors", "OUT", request->neighbours, "Write the neighbours, as rows counted from 0");
  add_text(command, "--distances", "OUT", request->distances, "Write their distances");
  add_text(command, "--out", "OUT", request->out, "Write both in one table");
  add_text(command, "--strategy", "NAME", request->strategy,
           "Force one from `kmbench list`; the answer stays the same");
  add_text(command, "--impl", "NAME", request->implementation, "From `kmbench list` (default: the faster tuned one)");
  add_threads(command, request->threads);
  command.add_flag("--json", request->json, "Print the summary as JSON");
  add_read_options(command, request->read);
  data::ReadOptions& own = request->read_queries;
  as_list(command.add_option("--query-columns", own.columns, "--columns for the queries alone"), "A,B");
  as_list(command.add_option("--query-skip-lines", own.skip_lines, "--skip-lines for the queries alone"), "L,..");
  add_yes_or_no(command, "--query-header", own.header, "--header for the queries alone");
  return [=] {
    nearest_command(*request);
    return exit_status::fine;
  };
}

}  // namespace kmbench::bench
