// The `load` and `fetch` that the papers' CUDA ports share: plain copies of the points, the start and the answer.
#pragma once

#include "impls/support/cuda.hpp"
#include "kmbench/kmeans.hpp"

namespace kmbench::cuda {

class PlainKMeansSolver : public Solver {
 public:
  PlainKMeansSolver(const KMeansJob& job, KMeansAnswer& answer) : job_(job), answer_(answer) {}

  void load() override {
    point_memory_ = Buffer<std::byte>(job_.points.bytes());
    point_memory_.upload(job_.points.data);
    label_memory_ = Buffer<std::byte>(answer_.labels.bytes());
    centres_ = Buffer<double>(job_.start);
    synchronize();
  }

  void fetch() override {
    label_memory_.download(answer_.labels.data);
    centres_.download(answer_.centres.data());
  }

 protected:
  [[nodiscard]] const KMeansJob& job() const { return job_; }
  [[nodiscard]] KMeansAnswer& answer() const { return answer_; }

  // These three are in device memory.
  [[nodiscard]] Points points() const { return {point_memory_.get(), job_.points.type, job_.points.n, job_.points.d}; }
  [[nodiscard]] Labels labels() const { return {label_memory_.get(), answer_.labels.width, answer_.labels.n}; }
  [[nodiscard]] Buffer<double>& centres() { return centres_; }

 private:
  const KMeansJob& job_;
  KMeansAnswer& answer_;
  Buffer<std::byte> point_memory_;
  Buffer<std::byte> label_memory_;
  Buffer<double> centres_;
};

}  // namespace kmbench::cuda
