// The padding of MPI_DOUBLE_INT and its kin is no part of their type maps, and a program may keep data in it.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "lib/shape.hpp"
#include "test/bindings/mpi_calls.hpp"

namespace mullion::test {
namespace {

// Element i of rank r holds the value (r + i) % ranks, and the index r. Every other byte is `filler`.
template <class Value>
class Pairs {
 public:
  Pairs(int count, int filler) : pairs_(detail::at(count)) {
    std::ranges::fill(bytes(), static_cast<std::byte>(filler));
  }

  void set(int i, int value, int index) {
    pairs_[detail::at(i)].value = static_cast<Value>(value);
    pairs_[detail::at(i)].index = index;
  }

  void set_operands() {
    for (int i = 0; i < std::ssize(pairs_); ++i) set(i, (rank_in() + i) % ranks_in(), rank_in());
  }

  // The least of the first `ranks` ranks, for `count` elements from `first` on.
  void set_least(int first, int count, int ranks) {
    for (int i = 0; i < count; ++i) {
      const int zero = (ranks_in() - (first + i) % ranks_in()) % ranks_in();
      zero < ranks ? set(i, 0, zero) : set(i, (first + i) % ranks_in(), 0);
    }
  }

  [[nodiscard]] void* data() { return pairs_.data(); }

  // A long double has padding of its own, which is in the type map.
  [[nodiscard]] bool equals(Pairs& other, int count) {
    for (std::size_t i = 0; i < pairs_.size(); ++i) {
      const bool has_result = i < detail::at(count);
      if (has_result && (pairs_[i].value != other.pairs_[i].value || pairs_[i].index != other.pairs_[i].index))
        return false;
      for (std::size_t byte = sizeof(Value); byte < sizeof(Pair); ++byte) {
        const bool is_index = byte - offsetof(Pair, index) < sizeof(int);
        if (!is_index && bytes()[i * sizeof(Pair) + byte] != other.bytes()[i * sizeof(Pair) + byte]) return false;
      }
    }
    return true;
  }

 private:
  struct Pair {
    Value value;
    int index;
  };

  std::span<std::byte> bytes() { return std::as_writable_bytes(std::span{pairs_}); }

  std::vector<Pair> pairs_;
};

template <class Value>
void expect_padding_untouched(MPI_Comm comm, MPI_Datatype type, Collective collective, int count, bool in_place) {
  const int rank = rank_in();
  const bool scatters = collective == Collective::reduce_scatter || collective == Collective::reduce_scatterv;
  const int all = scatters ? count * ranks_in() : count;
  Pairs<Value> input{all, 0x10 + rank};
  Pairs<Value> output{all, 0x80 + rank};
  Pairs<Value> expected{all, 0x80 + rank};
  in_place &= collective != Collective::reduce || rank == 0;
  (in_place ? output : input).set_operands();
  const void* const send = in_place ? MPI_IN_PLACE : input.data();
  const std::vector<int> counts(detail::at(ranks_in()), count);
  int ranks = ranks_in();
  switch (collective) {
    case Collective::allreduce: MPI_Allreduce(send, output.data(), count, type, MPI_MINLOC, comm); break;
    case Collective::reduce:
      MPI_Reduce(send, output.data(), count, type, MPI_MINLOC, 0, comm);
      ranks = rank == 0 ? ranks : 0;
      break;
    case Collective::scan:
      MPI_Scan(send, output.data(), count, type, MPI_MINLOC, comm);
      ranks = rank + 1;
      break;
    case Collective::exscan:
      MPI_Exscan(send, output.data(), count, type, MPI_MINLOC, comm);
      ranks = rank;
      break;
    case Collective::reduce_scatter:
      MPI_Reduce_scatter_block(send, output.data(), count, type, MPI_MINLOC, comm);
      break;
    default: MPI_Reduce_scatter(send, output.data(), counts.data(), type, MPI_MINLOC, comm);
  }
  const int results = ranks > 0 ? count : 0;
  expected.set_least(scatters ? rank * count : 0, results, ranks);
  EXPECT_TRUE(output.equals(expected, results)) << detail::traits_of(collective).mpi_name << " of " << count
                                                << " pairs of " << sizeof(Value) << (in_place ? ", in place" : "");
}

TEST(Pairs, KeepTheirPaddingInEveryReduction) {
  for (const Collective collective : {Collective::allreduce, Collective::reduce, Collective::scan, Collective::exscan,
                                      Collective::reduce_scatter, Collective::reduce_scatterv}) {
    for (const int count : {1, 7, 2000, 20001}) {
      for (const bool in_place : {false, true}) {
        expect_padding_untouched<short>(MPI_COMM_WORLD, MPI_SHORT_INT, collective, count, in_place);
        expect_padding_untouched<long>(MPI_COMM_WORLD, MPI_LONG_INT, collective, count, in_place);
        expect_padding_untouched<double>(MPI_COMM_WORLD, MPI_DOUBLE_INT, collective, count, in_place);
        expect_padding_untouched<long double>(MPI_COMM_WORLD, MPI_LONG_DOUBLE_INT, collective, count, in_place);
      }
    }
  }
}

TEST(Pairs, MayHaveAFieldOfTheProgramsInTheirPadding) {
  struct {
    double value;
    int rank;
    int mine;
  } least{1.0 * rank_in(), rank_in(), 100 + rank_in()};
  EXPECT_EQ(forwarded_by([&] { MPI_Allreduce(MPI_IN_PLACE, &least, 1, MPI_DOUBLE_INT, MPI_MINLOC, MPI_COMM_WORLD); }),
            0);
  EXPECT_EQ(least.rank, 0);
  EXPECT_EQ(least.mine, 100 + rank_in());
}

}  // namespace
}  // namespace mullion::test
