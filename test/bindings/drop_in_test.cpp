#include <array>
#include <complex>
#include <cstdlib>

#include "test/bindings/mpi_calls.hpp"

namespace mullion::test {
namespace {

TEST(DropIn, TakesTheNineCollectivesAndGetsThemRight) {
  int turn = 0;
  const int forwarded = forwarded_by([&] {
    for (const Collective collective : all_collectives) {
      for (const std::size_t count : {0U, 1U, 100U, 3000U, 70001U}) {
        for (const bool in_place : {false, true}) {
          EXPECT_TRUE(gives_right_result(MPI_COMM_WORLD, {collective, count, ++turn % ranks_in(), in_place}));
        }
      }
    }
  });
  EXPECT_EQ(forwarded, 0);
}

TEST(DropIn, TakesTheScans) {
  const int forwarded = forwarded_by([] {
    for (const Collective collective : {Collective::scan, Collective::exscan}) {
      for (const std::size_t count : {0U, 1U, 3000U}) {
        for (const bool in_place : {false, true})
          EXPECT_TRUE(gives_right_result(MPI_COMM_WORLD, {collective, count, 0, in_place}));
      }
    }
    const int one = 1;
    int before = 0;
    MPI_Exscan(&one, rank_in() == 0 ? nullptr : &before, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    EXPECT_EQ(before, rank_in());
  });
  EXPECT_EQ(forwarded, 0);
}

// The tests of MULLION_REPORT count these calls.
TEST(DropIn, SumsRightWhoeverTakesTheCall) {
  for (int call = 0; call < 3; ++call) EXPECT_TRUE(gives_right_result(MPI_COMM_WORLD, {Collective::allreduce, 5}));
  char total = 1;
  add_chars(&total);
  EXPECT_EQ(total, ranks_in());
}

template <class T>
T reduced(T mine, MPI_Datatype type, MPI_Op op) {
  EXPECT_EQ(forwarded_by([&] { MPI_Allreduce(MPI_IN_PLACE, &mine, 1, type, op, MPI_COMM_WORLD); }), 0);
  return mine;
}

TEST(DropIn, KnowsThePredefinedTypesAndOperators) {
  const int rank = rank_in();
  const int ranks = ranks_in();
  EXPECT_EQ(reduced(rank + 0.5, MPI_DOUBLE, MPI_MAX), ranks - 0.5);
  EXPECT_EQ(reduced(2.0F, MPI_FLOAT, MPI_PROD), static_cast<float>(1 << ranks));
  EXPECT_EQ(reduced(static_cast<short>(-rank), MPI_SHORT, MPI_MIN), 1 - ranks);
  EXPECT_EQ(reduced(rank == 0 ? ~0UL : 1UL, MPI_UNSIGNED_LONG, MPI_MAX), ~0UL);  // which both Debian MPIs get wrong
  EXPECT_EQ(reduced(1LL << 40, MPI_LONG_LONG, MPI_SUM), ranks * (1LL << 40));
  EXPECT_EQ(reduced(rank == 0, MPI_C_BOOL, MPI_LAND), ranks == 1);
  EXPECT_EQ(reduced(rank == 0 ? 1 : 0, MPI_INT, MPI_LOR), 1);
  EXPECT_EQ(reduced(1, MPI_INT, MPI_LXOR), ranks % 2);
  EXPECT_EQ(reduced(1U << rank, MPI_UNSIGNED, MPI_BOR), (1U << ranks) - 1);
  EXPECT_EQ(reduced(3U << rank, MPI_UNSIGNED, MPI_BXOR), 1 + (1U << ranks));
  EXPECT_EQ(reduced(std::byte{6}, MPI_BYTE, MPI_BAND), std::byte{6});
  EXPECT_EQ(reduced(1.0L, MPI_LONG_DOUBLE, MPI_SUM), ranks);
  EXPECT_EQ(reduced(std::complex{1.0, 2.0}, MPI_C_DOUBLE_COMPLEX, MPI_SUM), std::complex(1.0 * ranks, 2.0 * ranks));
  EXPECT_EQ(reduced(std::complex{1.0F, 2.0F}, MPI_COMPLEX, MPI_SUM).imag(), static_cast<float>(2 * ranks));
  EXPECT_EQ(reduced(rank, MPI_INTEGER, MPI_MAX), ranks - 1);
  EXPECT_EQ(reduced(0.5, MPI_DOUBLE_PRECISION, MPI_SUM), 0.5 * ranks);
  EXPECT_EQ(reduced(rank == 0 ? -1 : 0, MPI_LOGICAL, MPI_LOR), -1);
  EXPECT_EQ(reduced(Located<int>{rank / 2, rank}, MPI_2INT, MPI_MAXLOC).index, (ranks - 1) / 2 * 2);
  EXPECT_EQ(reduced(Located<short>{static_cast<short>(-rank), rank}, MPI_SHORT_INT, MPI_MINLOC).index, ranks - 1);
  EXPECT_EQ(reduced(Located<double>{0.5 * rank, -rank}, MPI_DOUBLE_INT, MPI_MAXLOC).index, 1 - ranks);
}

TEST(DropIn, KnowsFortransPairsAndSelectedKinds) {
  const int rank = rank_in();
  const int last = ranks_in() - 1;
  EXPECT_THAT(reduced(std::array{0.5 * rank, 7.0 + rank}, MPI_2DOUBLE_PRECISION, MPI_MAXLOC),
              testing::ElementsAre(0.5 * last, 7 + last));
  EXPECT_THAT(reduced(std::array{1.0F, static_cast<float>(-rank)}, MPI_2REAL, MPI_MINLOC),
              testing::ElementsAre(1, -last));
  EXPECT_THAT(reduced(std::array{-rank, rank}, MPI_2INTEGER, MPI_MINLOC), testing::ElementsAre(-last, last));
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_create_f90_real(15, 300, &type);
  EXPECT_EQ(reduced(0.25, type, MPI_SUM), 0.25 * (last + 1));
  MPI_Type_create_f90_integer(15, &type);
  EXPECT_EQ(reduced(std::int64_t{rank} << 40U, type, MPI_MAX), std::int64_t{last} << 40U);
}

TEST(DropIn, TakesTheProgramsOperatorsAndKeepsTheOrderOfRanks) {
  MPI_Op append_digits = MPI_OP_NULL;
  MPI_Op_create(
      [](void* in, void* in_out, int* count, MPI_Datatype* /*type*/) {
        for (int i = 0; i < *count; ++i) {
          std::int64_t left = static_cast<std::int64_t*>(in)[i];
          std::int64_t& right = static_cast<std::int64_t*>(in_out)[i];
          for (std::int64_t rest = right; rest > 0; rest /= 10) left *= 10;
          right += left;
        }
      },
      0, &append_digits);
  std::int64_t expected = 0;
  for (int rank = 0; rank < ranks_in(); ++rank) expected = 10 * expected + rank + 1;
  EXPECT_EQ(reduced(std::int64_t{rank_in() + 1}, MPI_INT64_T, append_digits), expected);
  MPI_Op_free(&append_digits);
}

TEST(DropIn, TakesAProgramsOperatorOnATypeWhoseBoundIsFarFromItsData) {
  static MPI_Aint address = 0;
  int value = 1;
  MPI_Get_address(&value, &address);
  MPI_Datatype absolute = MPI_DATATYPE_NULL;
  MPI_Datatype from_zero = MPI_DATATYPE_NULL;
  MPI_Type_create_hindexed_block(1, 1, &address, MPI_INT, &absolute);
  MPI_Type_create_resized(absolute, 0, sizeof value, &from_zero);
  MPI_Type_commit(&from_zero);
  MPI_Op add = MPI_OP_NULL;
  MPI_Op_create(
      [](void* in, void* in_out, int* /*count*/, MPI_Datatype* /*type*/) {
        const auto at = [](void* origin) {
          // NOLINTNEXTLINE(performance-no-int-to-ptr): the origin may be null
          return reinterpret_cast<int*>(reinterpret_cast<MPI_Aint>(origin) + address);
        };
        *at(in_out) += *at(in);
      },
      1, &add);
  MPI_Allreduce(MPI_IN_PLACE, MPI_BOTTOM, 1, from_zero, add, MPI_COMM_WORLD);
  EXPECT_EQ(value, ranks_in());
  MPI_Op_free(&add);
  MPI_Type_free(&from_zero);
  MPI_Type_free(&absolute);
}

TEST(DropIn, LeavesBadArgumentsForMpiToRefuse) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  float value = 0;
  EXPECT_EQ(class_of(MPI_Bcast(&value, 1, MPI_FLOAT, ranks_in(), MPI_COMM_WORLD)), MPI_ERR_ROOT);
  EXPECT_EQ(class_of(MPI_Bcast(&value, -1, MPI_FLOAT, 0, MPI_COMM_WORLD)), MPI_ERR_COUNT);
  EXPECT_EQ(class_of(MPI_Bcast(&value, 1, MPI_DATATYPE_NULL, 0, MPI_COMM_WORLD)), MPI_ERR_TYPE);
  EXPECT_EQ(class_of(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_FLOAT, MPI_BAND, MPI_COMM_WORLD)), MPI_ERR_OP);
  EXPECT_EQ(class_of(MPI_Barrier(MPI_COMM_NULL)), MPI_ERR_COMM);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

TEST(DropIn, HandsAMismatchToTheCommunicatorsErrorHandler) {
  if (ranks_in() == 1) GTEST_SKIP() << "needs two ranks";
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  std::array<double, 2> values{};
  EXPECT_EQ(MPI_Allreduce(MPI_IN_PLACE, values.data(), rank_in() == 0 ? 1 : 2, MPI_DOUBLE, MPI_SUM, comm),
            MPI_ERR_NOT_SAME);
  MPI_Comm_free(&comm);

  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  values = {1, 1};
  EXPECT_EQ(MPI_Allreduce(MPI_IN_PLACE, values.data(), 2, MPI_DOUBLE, MPI_SUM, comm), MPI_SUCCESS);
  EXPECT_THAT(values, testing::Each(ranks_in()));
  MPI_Comm_free(&comm);
}

// The standard's table of operators and types. MPIs differ in what else they let pass.
TEST(DropIn, LeavesToMpiTheOperatorsThatTheStandardDeniesAType) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  const std::initializer_list<std::pair<MPI_Op, MPI_Datatype>> denied{
      {MPI_LAND, MPI_INTEGER}, {MPI_LOR, MPI_AINT},    {MPI_LXOR, MPI_OFFSET}, {MPI_LAND, MPI_COUNT},
      {MPI_SUM, MPI_BYTE},     {MPI_LAND, MPI_BYTE},   {MPI_SUM, MPI_C_BOOL},  {MPI_BOR, MPI_LOGICAL},
      {MPI_BAND, MPI_DOUBLE},  {MPI_SUM, MPI_2INT},    {MPI_MAX, MPI_COMPLEX}, {MPI_MINLOC, MPI_INT},
      {MPI_SUM, MPI_CHAR},     {MPI_REPLACE, MPI_INT}, {MPI_MAX, MPI_CXX_BOOL}};
  for (int row = 0; const auto& [op, type] : denied) {
    std::array<std::int64_t, 2> value{};
    const int forwarded = forwarded_calls();
    const int status = MPI_Allreduce(MPI_IN_PLACE, value.data(), 1, type, op, MPI_COMM_WORLD);
    EXPECT_EQ(forwarded_calls(), forwarded + 1) << "row " << row++;
    EXPECT_EQ(class_of(status), class_of(PMPI_Allreduce(MPI_IN_PLACE, value.data(), 1, type, op, MPI_COMM_WORLD)));
  }
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

// The standard wants MPI_IN_PLACE. The PMPI_ name shows what this MPI does without it.
TEST(DropIn, RefusesOneBufferForBothSidesJustWhereMpiDoes) {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  for (const int count : {1, 2}) {
    std::array values{1, 1};
    const int expected =
        class_of(PMPI_Allreduce(values.data(), values.data(), count, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
    values = {1, 1};
    EXPECT_EQ(class_of(MPI_Allreduce(values.data(), values.data(), count, MPI_INT, MPI_SUM, MPI_COMM_WORLD)), expected);
    EXPECT_EQ(values[0], expected == MPI_SUCCESS ? ranks_in() : 1);
  }

  std::vector<int> all(static_cast<std::size_t>(ranks_in()));
  int* const own = &all[static_cast<std::size_t>(rank_in())];
  const int expected = class_of(PMPI_Allgather(own, 1, MPI_INT, all.data(), 1, MPI_INT, MPI_COMM_WORLD));
  *own = rank_in() + 1;
  EXPECT_EQ(class_of(MPI_Allgather(own, 1, MPI_INT, all.data(), 1, MPI_INT, MPI_COMM_WORLD)), expected);
  EXPECT_EQ(all.back(), expected == MPI_SUCCESS || own == &all.back() ? ranks_in() : 0);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

TEST(DropIn, ToleratesAnInputThatOnlyOverlapsTheOutput) {
  std::array values{1, 2, 0};
  MPI_Allreduce(values.data(), &values[1], 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  EXPECT_THAT(values, testing::ElementsAre(1, ranks_in(), 2 * ranks_in()));
}

TEST(DropIn, LeavesToMpiWhatATuningFileSays) {
  if (std::getenv("MULLION_TUNE_FILE") == nullptr) GTEST_SKIP() << "needs test/lib/version_1.tuning, and two ranks";
  const auto forwards = [](Collective collective, std::size_t count) {
    return forwarded_by([&] { EXPECT_TRUE(gives_right_result(MPI_COMM_WORLD, {collective, count})); }) == 1;
  };
  EXPECT_FALSE(forwards(Collective::broadcast, 1023));
  EXPECT_NE(forwards(Collective::broadcast, 1024), takes_all_it_can());
  EXPECT_FALSE(forwards(Collective::alltoall, 8191));
  EXPECT_NE(forwards(Collective::alltoall, 8192), takes_all_it_can());  // two blocks make 64 KiB
  EXPECT_FALSE(forwards(Collective::allreduce, 100000));
}

// Across hosts, one of these orders begins with a rank that is alone on its own.
TEST(DropIn, ALargeReductionHasAllRanksDataWhicheverComesFirst) {
  constexpr int count = 100000;
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  for (int first = 0; first < ranks; ++first) {
    MPI_Comm turned = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, 0, (rank + ranks - first) % ranks, &turned);
    const std::vector<int> own(count, 1 << rank);
    std::vector<int> all(count, -1);
    MPI_Reduce(own.data(), all.data(), count, MPI_INT, MPI_BOR, 0, turned);
    EXPECT_EQ(std::ranges::count(all, rank == first ? (1 << ranks) - 1 : -1), count);
    MPI_Comm_free(&turned);
  }
}

TEST(DropIn, KeepsALargeSumBetweenNodesThatMustBeReproducible) {
  if (std::getenv("MULLION_REPRODUCIBLE") == nullptr) GTEST_SKIP() << "needs MULLION_REPRODUCIBLE=1";
  std::vector<float> ones(100000, 1);
  EXPECT_EQ(forwarded_by([&] { MPI_Allreduce(MPI_IN_PLACE, ones.data(), 100000, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD); }),
            0);
}

}  // namespace
}  // namespace mullion::test
