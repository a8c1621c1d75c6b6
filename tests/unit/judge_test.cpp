#include "bench/conformance/awkward.hpp"
#include "bench/problems/kmeans_probe.hpp"
#include "bench/run/probe.hpp"
#include "bench/verify/kmeans_input.hpp"
#include "bench/verify/kmeans_judge.hpp"
#include "library/kmeans/start.hpp"
#include "tests/unit/helpers.hpp"

namespace kmbench::bench {
namespace {

struct Judging : testing::Test {
  static KMeansInput make_input(int max_iter) {
    KMeansInput made{awkward_table(Awkward::blobs, Element::float32, 3000, 2, 3), {}, {max_iter}};
    made.start = engine::choose_start(made.points, {9, engine::StartMethod::first, 1}).centres;
    return made;
  }
  static KMeansResult answer_after(int rounds) {
    return run(*find_implementation(Problem::kmeans, "reference"), make_input(rounds).job());
  }

  KMeansInput input = make_input(300);
  KMeansJudge judge{input.job()};
  KMeansResult answer = answer_after(300);
};

TEST_F(Judging, OnlyTheSameBitsAreExact) {
  EXPECT_EQ(judge.judge(answer).verdict, Verdict::exact);
  answer.centres[3] = std::nextafter(answer.centres[3], 0);
  EXPECT_EQ(judge.judge(answer).verdict, Verdict::close);
  EXPECT_EQ(judge.judge(answer).labels_differ, 0);
}

TEST_F(Judging, AnotherRoundCountIsNotExact) {
  ++answer.iterations;
  EXPECT_EQ(judge.judge(answer).verdict, Verdict::close);
  answer.iterations = 301;
  EXPECT_EQ(judge.judge(answer).verdict, Verdict::wrong);
}

TEST_F(Judging, StoppingShortOfAFixedPointIsWrong) {
  const Judgement& judgement = judge.judge(answer_after(4));
  EXPECT_EQ(judgement.verdict, Verdict::wrong);
  EXPECT_NE(judgement.reason.find("fixed point"), std::string::npos);
}

TEST_F(Judging, LabelsThatBelongToNoCentresAreWrong) {
  for (std::size_t i = 0; i < 600; ++i) answer.labels.set(i, 0);
  answer.iterations = 300;
  EXPECT_EQ(judge.judge(answer).verdict, Verdict::wrong);
}

TEST_F(Judging, NaNIsWrong) {
  answer.centres[0] = NAN;
  EXPECT_EQ(judge.judge(answer).verdict, Verdict::wrong);
}

TEST_F(Judging, AWorseFixedPointHasDrifted) {
  KMeansInput stranded = make_input(300);
  std::fill(stranded.start.begin() + 4, stranded.start.end(), 1e6);
  const Judgement& judgement = judge.judge(run(*find_implementation(Problem::kmeans, "reference"), stranded.job()));
  EXPECT_EQ(judgement.verdict, Verdict::drifted);
  EXPECT_GT(judgement.inertia_ratio, 1.01);
}

TEST_F(Judging, LabelsFromBeforeTheLastUpdateAreConsistent) {
  const KMeansInput limited = make_input(2);
  KMeansResult stale = answer_after(1);
  std::ranges::copy(answer_after(2).centres, stale.centres.begin());
  stale.iterations = 2;
  KMeansJudge limited_judge(limited.job());
  EXPECT_EQ(limited_judge.judge(stale).verdict, Verdict::close);
  EXPECT_GT(limited_judge.judge(stale).labels_differ, 0);
}

TEST(Probe, EveryRoundMovesACentreAndNoLabelIsInDoubt) {
  std::vector<double> before;
  for (int rounds = 0; rounds <= probe_rounds; ++rounds) {
    const KMeansInput input = probe_input({.n = 2 * probe_rows, .d = 1, .type = Element::uint8}, rounds, 1);
    const KMeansResult result = run(*find_implementation(Problem::kmeans, "reference"), input.job());
    const std::span<const double> centres = result.centres;
    double margin = HUGE_VAL;
    for (std::size_t i = 0; i < input.points.n; ++i) {
      for (const double boundary : {(centres[0] + centres[1]) / 2, (centres[1] + centres[2]) / 2})
        margin = std::min(margin, std::abs(input.points.at(i, 0) - boundary));
    }
    EXPECT_GT(margin, 1.9) << rounds;
    EXPECT_TRUE(before.empty() || std::max(centres[1] - before[1], centres[2] - before[2]) > 4) << rounds;
    before.assign(centres.begin(), centres.end());
  }
}

}  // namespace
}  // namespace kmbench::bench
