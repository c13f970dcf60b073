#include "test/differential/collectives.hpp"

#include <array>

#include "test/differential/moves.hpp"
#include "test/differential/reducing.hpp"

namespace differential {
namespace {

using Collective = void (*)(Call&);

template <void (*Function)(Call&, Form), Form Which>
constexpr Collective in_form = [](Call& call) { Function(call, Which); };

// MPI_Allreduce is listed three times, since it has the most paths.
constexpr std::array all_collectives{
    &barrier,
    &bcast,
    in_form<gather, Form::regular>,
    in_form<gather, Form::varying>,
    in_form<scatter, Form::regular>,
    in_form<scatter, Form::varying>,
    in_form<allgather, Form::regular>,
    in_form<allgather, Form::varying>,
    in_form<alltoall, Form::regular>,
    in_form<alltoall, Form::varying>,
    in_form<reduce_scatter, Form::regular>,
    in_form<reduce_scatter, Form::varying>,
    &reduce,
    &allreduce,
    &allreduce,
    &allreduce,
    &scan,
    &exscan,
};

void one_collective(const Communicator& comm, Random random, int most_bytes) {
  Call call(comm, random, most_bytes);
  call.shared.pick(all_collectives)(call);
}

}  // namespace

int random_size_limit(Random& random) {
  if (random.one_in(30)) return 400 << 10;
  static constexpr std::array limits{0, 16, 64, 64, 256, 1 << 10, 6 << 10, 40 << 10};
  return random.pick(limits);
}

void few_collectives(const Communicator& comm, Random random) {
  if (!comm.is_member()) return;
  for (int left = random.between(1, 3); left > 0; --left) {
    const int limit = random_size_limit(random);
    one_collective(comm, random.fork(), limit);
  }
}

void many_collectives(const Communicator& comm, Random random) {
  if (!comm.is_member()) return;
  const int calls = random.between(101, 130);
  trace::add(text(calls, " small collectives on ", comm.name, ", which are listed only if one fails"));
  const std::size_t before = trace::mark();
  for (int i = 0; i < calls; ++i) one_collective(comm, random.fork(), 64);
  trace::rewind(before);
}

}  // namespace differential
