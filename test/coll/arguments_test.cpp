#include <string>

#include "test/support/support.hpp"

namespace mullion::test {
namespace {

using std::to_string;
using testing::Each;

template <class T, class O>
concept Reducible = requires(Team team, std::vector<T> data, O op) {
  allreduce(team, inplace(data), op);
};
static_assert(Reducible<float, decltype(Op::avg)> && Reducible<unsigned, decltype(Op::bit_and)> &&
              Reducible<float, Op>);
static_assert(!Reducible<float, decltype(Op::bit_and)> && !Reducible<int, decltype(Op::avg)>);
static_assert(!Reducible<std::array<int, 2>, Op>);

template <class In, class Out>
concept Gatherable = requires(Team team, In input, Out output) {
  allgather(team, input, output);
};
static_assert(Gatherable<const std::vector<int>, std::span<int>> && Gatherable<SharedRegion<int>, Buffer>);
static_assert(!Gatherable<std::vector<int>, const std::vector<int>> &&
              !Gatherable<std::vector<int>, std::vector<float>>);
static_assert(!Scalar<std::span<int>> && !Scalar<std::array<int, 2>> && !Scalar<Buffer> && !Scalar<int*>);

// Every rank makes the same mistake, so the team must still work afterwards.
class Arguments : public testing::Test {
 protected:
  void TearDown() override {
    EXPECT_THAT(input, Each(1));
    EXPECT_THAT(output, Each(2));
    EXPECT_EQ(allreduce(team, 1, Op::sum), team.size());
  }

  const Team& team = world();
  const std::size_t ranks = static_cast<std::size_t>(team.size());
  const std::string here = " on rank " + to_string(team.rank()) + ": ";
  std::vector<int> input = std::vector<int>(4 * ranks, 1);
  std::vector<int> output = std::vector<int>(4 * ranks, 2);
};

TEST_F(Arguments, ABadRootIsAnErrorWithTheNumbers) {
  const std::string range = ", but the team has ranks 0 to " + to_string(ranks - 1);
  for (const int root : {-1, team.size()}) {
    const std::string words = here + "the root is " + to_string(root) + range;
    expect_error(ErrorCode::out_of_range, "broadcast" + words, [&] { broadcast(team, output, root); });
    expect_error(ErrorCode::out_of_range, "reduce" + words, [&] { reduce(team, input, output, Op::sum, root); });
    expect_error(ErrorCode::out_of_range, "gather" + words, [&] { gather(team, input, output, root); });
    expect_error(ErrorCode::out_of_range, "scatter" + words, [&] { scatter(team, input, output, root); });
  }
}

TEST_F(Arguments, ABadSizeIsAnErrorWithTheNumbers) {
  constexpr ErrorCode bad = ErrorCode::invalid_argument;
  const std::span three = std::span{output}.first(3);
  expect_error(bad, "allreduce" + here + "the input has " + to_string(4 * ranks) + " elements, the output 3",
               [&] { allreduce(team, input, three, Op::sum); });
  expect_error(bad, to_string(4 * ranks) + ".* 3", [&] { reduce_scatter(team, input, three, Op::sum); });
  expect_error(bad, to_string(4 * ranks) + ".* 3|3.* 4", [&] { allgather(team, std::span{input}.first(3), output); });
  if (ranks == 1) return;
  expect_error(bad, to_string(ranks + 1) + " elements do not divide among " + to_string(ranks) + " ranks",
               [&] { alltoall(team, inplace(std::span{output}.first(ranks + 1))); });
}

TEST_F(Arguments, OverlappingBuffersAreAnErrorWithTheNumbers) {
  const std::span all{input};
  expect_error(ErrorCode::invalid_argument, "input of 8 bytes and the output of 8 bytes overlap.* byte 4 .*inplace",
               [&] { allreduce(team, all.first(2), all.subspan(1, 2), Op::sum); });
  expect_error(ErrorCode::invalid_argument, "overlap", [&] { alltoall(team, input, input); });
  expect_error(ErrorCode::invalid_argument, "overlap", [&] { allgather(team, all.last(4), input); });
}

TEST_F(Arguments, RunTimeTypesAreCheckedAtRunTime) {
  constexpr ErrorCode bad = ErrorCode::invalid_argument;
  const Buffer floats{output.data(), output.size(), DType::float32};
  expect_error(bad, "holds int32.*output float32", [&] { allreduce(team, input, floats, Op::sum); });
  expect_error(bad, "Op::bit_or is not defined on float32", [&] { allreduce(team, inplace(floats), Op::bit_or); });
  expect_error(bad, "const", [&] {
    allreduce(team, input, Buffer{std::as_const(output).data(), 4, DType::int32}, Op::sum);
  });
  expect_error(bad, "null pointer with a count of 4", [&] { broadcast(team, Buffer{nullptr, 4, DType::int32}, 0); });
}

TEST_F(Arguments, ACountThatIsNegativeOrOverflowsIsRefusedAtOnce) {
  expect_error(ErrorCode::out_of_range, "-5 is negative", [&] { Buffer(input.data(), -5, DType::int32); });
  expect_error(ErrorCode::out_of_range, "address space", [&] { Buffer(input.data(), 1ULL << 62U, DType::float64); });
}

}  // namespace
}  // namespace mullion::test
