// Each of MPI's type constructors, against the type map that the standard gives it.
#include <array>
#include <numeric>

#include "lib/shape.hpp"
#include "test/bindings/mpi_calls.hpp"

namespace mullion::test {
namespace {

// Sends `type` and receives plain ints, and then the other way round. `places` and `extent` count in ints. It frees
// the type, so that the next one may get its handle.
void expect_type_map(MPI_Datatype type, const std::vector<int>& places, int extent) {
  constexpr int margin = 1000;
  MPI_Type_commit(&type);
  for (const int count : {1, 3, 50001 / std::max(static_cast<int>(places.size()), 1)}) {
    const int origin = margin + (extent < 0 ? count * -extent : 0);
    std::vector<int> memory(detail::at(2 * margin + count * std::abs(extent)));
    std::iota(memory.begin(), memory.end(), 0);
    std::vector<int> expected;
    for (int i = 0; i < count; ++i) {
      for (const int place : places) expected.push_back(origin + i * extent + place);
    }
    const auto ints = static_cast<int>(expected.size());
    const int last = ranks_in() - 1;
    const int forwarded = forwarded_by([&] {
      std::vector<int> all(expected.size() * detail::at(ranks_in()) + 1);
      MPI_Allgather(&memory[detail::at(origin)], count, type, all.data(), ints, MPI_INT, MPI_COMM_WORLD);
      EXPECT_TRUE(std::equal(expected.begin(), expected.end(), all.begin() + last * ints)) << count << " sent";
      std::ranges::fill(memory, -1);
      MPI_Scatter(all.data(), ints, MPI_INT, &memory[detail::at(origin)], count, type, last, MPI_COMM_WORLD);
    });
    std::vector<int> afterwards(memory.size(), -1);
    for (const int index : expected) afterwards[detail::at(index)] = index;
    EXPECT_TRUE(memory == afterwards) << count << " received";
    EXPECT_EQ(forwarded, 0);
  }
  MPI_Type_free(&type);
}

template <class Constructor, class... Arguments>
MPI_Datatype made_by(Constructor constructor, const Arguments&... arguments) {
  const auto plain = []<class T>(const T& argument) {
    if constexpr (std::ranges::range<T>) {
      return argument.data();
    } else {
      return argument;
    }
  };
  MPI_Datatype type = MPI_DATATYPE_NULL;
  EXPECT_EQ(constructor(plain(arguments)..., &type), MPI_SUCCESS);
  return type;
}

// The constructors with counts of type C and addresses of type A, given in the standard's order.
template <class C, class A>
void expect_type_maps(auto contiguous, auto vector, auto hvector, auto indexed, auto hindexed, auto indexed_block,
                      auto hindexed_block, auto structure, auto subarray, auto resized) {
  using Cs = std::vector<C>;
  using As = std::vector<A>;
  MPI_Datatype spaced = made_by(resized, MPI_INT, 0, 8);
  expect_type_map(made_by(contiguous, 3, spaced), {0, 2, 4}, 6);
  expect_type_map(made_by(contiguous, 0, spaced), {}, 0);
  expect_type_map(made_by(vector, 2, 3, 4, MPI_INT), {0, 1, 2, 4, 5, 6}, 7);
  expect_type_map(made_by(vector, 3, 1, -2, MPI_INT), {0, -2, -4}, 5);
  expect_type_map(made_by(hvector, 2, 2, -20, spaced), {0, 2, -5, -3}, 9);
  expect_type_map(made_by(indexed, 3, Cs{2, 0, 1}, Cs{1, 1, -1}, spaced), {2, 4, -2}, 8);
  expect_type_map(made_by(hindexed, 3, Cs{1, 2, 2}, As{16, -8, 0}, MPI_INT), {4, -2, -1, 0, 1}, 7);
  expect_type_map(made_by(indexed_block, 2, 2, Cs{2, 0}, MPI_INT), {2, 3, 0, 1}, 4);
  expect_type_map(made_by(hindexed_block, 2, 1, As{12, 16}, MPI_INT), {3, 4}, 2);
  MPI_Datatype every_other = made_by(vector, 2, 1, 2, MPI_INT);
  expect_type_map(made_by(structure, 3, Cs{1, 2, 1}, As{4, 12, 0}, std::vector{MPI_INT, every_other, MPI_INT}),
                  {1, 3, 5, 6, 8, 0}, 9);
  expect_type_map(made_by(subarray, 3, Cs{2, 3, 4}, Cs{1, 2, 2}, Cs{1, 0, 1}, MPI_ORDER_C, MPI_INT), {13, 14, 17, 18},
                  24);
  expect_type_map(made_by(subarray, 2, Cs{3, 4}, Cs{2, 2}, Cs{1, 2}, MPI_ORDER_FORTRAN, spaced), {14, 16, 20, 22}, 24);
  expect_type_map(made_by(resized, every_other, -4, 16), {0, 2}, 4);
  expect_type_map(made_by(resized, every_other, 0, -12), {0, 2}, -3);
  expect_type_map(made_by(MPI_Type_dup, every_other), {0, 2}, 3);
  MPI_Type_free(&every_other);
  MPI_Type_free(&spaced);
}

// Element (row, column) belongs to the process whose place in the grid is each index divided by its block's length.
template <class C>
void expect_distributed_arrays(auto darray) {
  struct Spreading {
    int distribution;
    int argument;
    int processes;
    int length;
  };
  constexpr int size = 11;
  constexpr std::array spreadings{
      Spreading{MPI_DISTRIBUTE_NONE, MPI_DISTRIBUTE_DFLT_DARG, 1, size},
      Spreading{MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_DFLT_DARG, 3, 4}, Spreading{MPI_DISTRIBUTE_BLOCK, 7, 2, 7},
      Spreading{MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_DFLT_DARG, 2, 1}, Spreading{MPI_DISTRIBUTE_CYCLIC, 3, 2, 3}};
  for (int turn = 0; const Spreading& rows : spreadings) {
    for (const Spreading& columns : spreadings) {
      const int processes = rows.processes * columns.processes;
      const int process = ++turn * 5 / 3 % processes;
      const int order = turn % 2 == 0 ? MPI_ORDER_C : MPI_ORDER_FORTRAN;
      std::vector<int> places;
      for (int place = 0; place < size * size; ++place) {
        const int row = order == MPI_ORDER_C ? place / size : place % size;
        const int column = order == MPI_ORDER_C ? place % size : place / size;
        const int owner =
            row / rows.length % rows.processes * columns.processes + column / columns.length % columns.processes;
        if (owner == process) places.push_back(place);
      }
      SCOPED_TRACE(turn);
      expect_type_map(
          made_by(darray, processes, process, 2, std::vector<C>{size, size},
                  std::array{rows.distribution, columns.distribution}, std::array{rows.argument, columns.argument},
                  std::array{rows.processes, columns.processes}, order, MPI_INT),
          places, size * size);
    }
  }
}

TEST(TypeConstructors, GiveTheStandardsTypeMaps) {
  expect_type_maps<int, MPI_Aint>(MPI_Type_contiguous, MPI_Type_vector, MPI_Type_create_hvector, MPI_Type_indexed,
                                  MPI_Type_create_hindexed, MPI_Type_create_indexed_block,
                                  MPI_Type_create_hindexed_block, MPI_Type_create_struct, MPI_Type_create_subarray,
                                  MPI_Type_create_resized);
  expect_distributed_arrays<int>(MPI_Type_create_darray);
}

TEST(TypeConstructors, GiveTheSameWithLargeCounts) {
#if MPI_VERSION >= 4
  expect_type_maps<MPI_Count, MPI_Count>(
      MPI_Type_contiguous_c, MPI_Type_vector_c, MPI_Type_create_hvector_c, MPI_Type_indexed_c,
      MPI_Type_create_hindexed_c, MPI_Type_create_indexed_block_c, MPI_Type_create_hindexed_block_c,
      MPI_Type_create_struct_c, MPI_Type_create_subarray_c, MPI_Type_create_resized_c);
  expect_distributed_arrays<MPI_Count>(MPI_Type_create_darray_c);
#else
  GTEST_SKIP() << "needs MPI-4";
#endif
}

TEST(TypeConstructors, MayBeNestedDeeply) {
  MPI_Datatype type = made_by(MPI_Type_vector, 2, 1, 2, MPI_INT);
  for (int level = 0; level < 600; ++level) {
    MPI_Datatype inner = std::exchange(type, made_by(MPI_Type_contiguous, 1, type));
    MPI_Type_free(&inner);
  }
  expect_type_map(type, {0, 2}, 3);
}

TEST(TypeConstructors, MayListManyDerivedMembers) {
  constexpr int members = 5000;
  MPI_Datatype member = made_by(MPI_Type_vector, 2, 1, 2, MPI_INT);
  std::vector<MPI_Aint> offsets(members);
  std::vector<int> places;
  for (int i = 0; i < members; ++i) {
    const int first = 3 * (members - 1 - i);
    offsets[detail::at(i)] = first * MPI_Aint{sizeof(int)};
    places.insert(places.end(), {first, first + 2});
  }
  expect_type_map(
      made_by(MPI_Type_create_struct, members, std::vector(members, 1), offsets, std::vector(members, member)), places,
      3 * members);
  MPI_Type_free(&member);
}

TEST(TypeConstructors, GiveEachProcessAllOfADimensionThatIsNotDistributed) {
#ifdef OPEN_MPI
  expect_type_map(made_by(MPI_Type_create_darray, 2, 1, 1, std::array{4}, std::array{MPI_DISTRIBUTE_NONE},
                          std::array{MPI_DISTRIBUTE_DFLT_DARG}, std::array{2}, MPI_ORDER_FORTRAN, MPI_INT),
                  {0, 1, 2, 3}, 4);
#else
  GTEST_SKIP() << "only Open MPI lets such a dimension have two processes";
#endif
}

TEST(TypeConstructors, MayDescribeOneElementOfManySlots) {
  constexpr int runs = 40000;
  std::vector<int> places(std::size_t{3} * runs);
  for (int i = 0; i < 3 * runs; ++i) places[static_cast<std::size_t>(i)] = i / 3 * 4 + i % 3;
  expect_type_map(made_by(MPI_Type_vector, runs, 3, 4, MPI_INT), places, 4 * runs - 1);
}

}  // namespace
}  // namespace mullion::test
