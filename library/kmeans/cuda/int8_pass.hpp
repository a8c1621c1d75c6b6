// One round of `int8`, as its kernels see it. int8.cpp has the order in which they run, and skipping.hpp the idea.
#pragma once

#include "kmbench/kmeans.hpp"
#include "library/distance/cuda/int8_scorer.hpp"
#include "library/kmeans/cuda/cluster_sums.hpp"
#include "library/kmeans/skipping.hpp"

namespace kmbench::engine::gpu {

/// Every pointer is to device memory.
struct Int8Pass {
  FramedRows frame;
  PackedPoints points;
  PackedCentres packed;
  int8::Bound bound;
  int8::Keys keys;
  unsigned k;
  double* centres;
  float* moves;

  Labels labels;
  int8::Key* shortlists;
  int8::Limits* limits;
  int8::GapSample sample;
  float* gaps;

  Tally* tally;
  unsigned long long most_work;  ///< in one round; beyond it the crowded points are left
  unsigned* unscored;            ///< this list's room later serves the crowded points
  unsigned* doubtful;
  Relabelled* changed;
  unsigned most_crowded;  ///< that the queued kernels take
  bool first;             ///< the labels hold nothing yet
};

/// What the fast centres' product returned. Its keys are places in `centres`.
struct FastScores {
  Shortlists lists;
  const unsigned* centres;  ///< null if none is fast
};

/// Each settles the points that have one candidate, and lists the others. This is for points that were just scored:
void queue_adopt(Gpu& gpu, const Int8Pass& pass, const RowList& list, const unsigned* verdicts);
/// and this for all points, after the centres have moved.
void queue_drift(Gpu& gpu, const Int8Pass& pass, float slow, const FastScores& fast);

/// Rechecks the doubtful points, and lists those that prove crowded.
void queue_recheck(Gpu& gpu, const Int8Pass& pass);
void queue_recheck_crowded(Gpu& gpu, const Int8Pass& pass, const RowList& list, const unsigned* words);

/// Where the means come from.
struct Int8Means {
  SumShape shape;
  const int* bases = nullptr;
  unsigned long long* totals = nullptr;  ///< of all the ranks
  std::uint8_t* touched = nullptr;       ///< for each cluster, whether its mean may have changed
  bool integer_centroids = false;
  const double* given = nullptr;  ///< by DeviceMeans, in place of the totals
};

/// Moves the touched centres to their means, and fills `moves`. A centre that is too far for the bound
/// has an infinite move.
void queue_means(Gpu& gpu, const Int8Pass& pass, const Int8Means& sums);

}  // namespace kmbench::engine::gpu
