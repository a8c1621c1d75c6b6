// A complete k-means in plain C++, to race in kmbench. From the project's folder:
//
//   g++ -std=c++17 -O3 -Iinclude examples/worker/lloyd.cpp -o lloyd
//   build/kmbench run covtype --external mine=./lloyd
#include "kmbench/worker.hpp"

namespace {

using namespace kmbench::worker;

template <class T>
void assign(const Job<T>& job, Clusters& answer) {
  for (std::size_t i = 0; i < job.n; ++i) {
    double least = HUGE_VAL;
    for (std::uint32_t j = 0; j < job.k; ++j) {
      double squared = 0;
      for (std::size_t c = 0; c < job.d; ++c) {
        const double difference = job.points[i * job.d + c] - answer.centres[j * job.d + c];
        squared += difference * difference;
      }
      if (squared < least) {
        least = squared;
        answer.labels[i] = j;
      }
    }
  }
}

/// Returns whether a centre moved.
template <class T>
bool update(const Job<T>& job, Clusters& answer) {
  std::vector<double> means(job.k * job.d);
  std::vector<double> counts(job.k);
  for (std::size_t i = 0; i < job.n; ++i) {
    ++counts[answer.labels[i]];
    for (std::size_t c = 0; c < job.d; ++c) means[answer.labels[i] * job.d + c] += job.points[i * job.d + c];
  }
  for (std::size_t at = 0; at < means.size(); ++at) {
    means[at] = counts[at / job.d] > 0 ? means[at] / counts[at / job.d] : answer.centres[at];
  }
  answer.centres.swap(means);
  return answer.centres != means;
}

template <class T>
class Lloyd final : public KMeans<T> {
 public:
  void solve(const Job<T>& job, Clusters& answer) override {
    answer.centres = job.start;
    assign(job, answer);
    while (answer.iterations < job.max_iter) {
      ++answer.iterations;
      if (!update(job, answer)) break;
      assign(job, answer);
    }
  }
};

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape): only when there is no memory left for a reply
  return serve<Lloyd<std::uint8_t>, Lloyd<float>, Lloyd<double>>({"Lloyd's algorithm in plain C++", "float64"});
}
