#include "bench/verify/nearest_judge.hpp"

#include <cmath>

#include "bench/conformance/awkward.hpp"
#include "impls/reference/neighbour.hpp"
#include "tests/unit/helpers.hpp"

namespace kmbench::bench {
namespace {

struct NearestJudging : testing::Test {
  data::Table points = awkward_table(Awkward::uniform, Element::float32, 200, 3, 1);
  NearestJudge judge{{points}};
  NearestResult answer = run(*find_implementation(Problem::nearest, "reference"), NearestJob{points});
};

TEST_F(NearestJudging, RoundedDistancesAreCloseAndOthersWrong) {
  EXPECT_EQ(judge.judge(answer).verdict, Verdict::exact);
  answer.distances[5] *= 1 + 1e-7;
  EXPECT_EQ(judge.judge(answer).verdict, Verdict::close);
  for (const double bad : {answer.distances[5] * 1.001, double{NAN}}) {
    answer.distances[5] = bad;
    EXPECT_EQ(judge.judge(answer).verdict, Verdict::wrong);
  }
}

TEST_F(NearestJudging, AnHonestDistanceToTheWrongPointIsWrong) {
  const reference::Search search({points});
  for (const std::uint32_t other : {5U, (answer.neighbours[5] + 1) % 200}) {
    answer.neighbours[5] = other;
    answer.distances[5] = std::sqrt(search.squared_to(search.query(5), other));
    EXPECT_EQ(judge.judge(answer).verdict, Verdict::wrong);
  }
}

TEST_F(NearestJudging, EachOfSeveralNeighboursCounts) {
  const data::Table queries = awkward_table(Awkward::uniform, Element::float32, 20, 3, 2);
  const NearestJob job{points, 1, 4, queries};
  const reference::Search search(job);
  NearestJudge several(job);
  const auto with = [&](std::initializer_list<std::size_t> ranks, double factor = 1) {
    NearestResult changed = run(*find_implementation(Problem::nearest, "reference"), job);
    std::size_t at = 0;
    for (const std::size_t rank : ranks) {
      const reference::Found found = search.nearest(0, 5).at(rank);
      changed.neighbours[at] = static_cast<std::uint32_t>(found.index);
      changed.distances[at++] = std::sqrt(found.squared) * factor;
    }
    return several.judge(changed);
  };
  EXPECT_EQ(with({0, 1, 2, 3}).verdict, Verdict::exact);
  EXPECT_EQ(with({0, 1, 2, 3}, 1 + 1e-7).verdict, Verdict::close);
  EXPECT_EQ(with({0, 1, 2, 3}, 1 + 2e-5).verdict, Verdict::drifted);
  EXPECT_EQ(with({0, 1, 2, 3}, 1.01).verdict, Verdict::wrong);
  EXPECT_NE(with({0, 2, 1, 3}).reason.find("out of order"), std::string::npos);
  EXPECT_NE(with({0, 1, 1, 3}).reason.find("twice"), std::string::npos);
  EXPECT_NE(with({0, 1, 2, 4}).reason.find("is nearer to"), std::string::npos);
}

TEST(NearestJudge, FarFromTheOriginNotEverythingIsRounding) {
  const data::Table points = awkward_table(Awkward::offset, Element::float32, 50, 3, 1);
  const NearestJob job{points, 1, 2};
  NearestResult answer = run(*find_implementation(Problem::nearest, "reference"), job);
  std::ranges::fill(answer.distances, 0);
  EXPECT_EQ(NearestJudge(job).judge(answer).verdict, Verdict::wrong);
}

TEST(NearestContract, OnePointIsRefused) {
  EXPECT_TRUE(
      refuses("at least two points", [] { validate(NearestJob{data::table_of(std::vector<double>{1, 2, 3}, 3)}); }));
}

}  // namespace
}  // namespace kmbench::bench
