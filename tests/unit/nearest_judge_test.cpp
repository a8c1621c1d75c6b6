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
  for (const std::uint32_t other : {5U, (answer.neighbours[5] + 1) % 200}) {
    answer.neighbours[5] = other;
    answer.distances[5] = std::sqrt(reference::squared_distance(points, 5, other));
    EXPECT_EQ(judge.judge(answer).verdict, Verdict::wrong);
  }
}

TEST(NearestContract, OnePointIsRefused) {
  EXPECT_TRUE(
      refuses("at least two points", [] { validate(NearestJob{data::table_of(std::vector<double>{1, 2, 3}, 3)}); }));
}

}  // namespace
}  // namespace kmbench::bench
