#include "test/differential/reducing.hpp"

#include <numeric>

#include "test/differential/reduction.hpp"

namespace differential {
namespace {

struct ReductionArguments {
  const void* in;
  void* out;
  int count;
  MPI_Datatype type;
  MPI_Op op;
};

// MPI_Allreduce, MPI_Scan and MPI_Exscan differ only in how many ranks' operands a rank gets.
ReductionArguments reduce_first_ranks(Operation& call, int ranks, std::optional<Fault> with_margins = {}) {
  Reduction& reduction = random_reduction(call, with_margins);
  const int count = reduction.random_count();
  const Buffer& in = call.in_place ? call.keep(Buffer::in_place()) : reduction.operands(count);
  Buffer& out = call.in_place ? reduction.operands(count) : reduction.room(count);
  if (ranks > 0) {
    reduction.expect(out, ranks, 0, count);
  } else if (!call.in_place) {
    // MPI_Exscan leaves rank 0's result undefined, but in place it must not change it.
    call.on_check([&out](int /*round*/) { out.received(0); });
  }
  return {in.address(), out.address(), count, reduction.type(), reduction.op()};
}

}  // namespace

void allreduce(Operation& call) {
  auto [in, out, count, type, op] = reduce_first_ranks(call, call.comm.size, Fault::allreduce_with_margin);
  ISSUE(call, Allreduce, Iallreduce, in, out, count, type, op);
}

void scan(Operation& call) {
  auto [in, out, count, type, op] = reduce_first_ranks(call, call.comm.rank + 1);
  ISSUE(call, Scan, Iscan, in, out, count, type, op);
}

void exscan(Operation& call) {
  auto [in, out, count, type, op] = reduce_first_ranks(call, call.comm.rank);
  ISSUE(call, Exscan, Iexscan, in, out, count, type, op);
}

void reduce(Operation& call) {
  Reduction& reduction =
      random_reduction(call, call.is_blocking() ? Fault::reduce_with_margin : Fault::deferred_reduce_with_margin);
  int count = reduction.random_count();
  if (count * reduction.extent() > 2048 && call.must_avoid(Fault::lone_first_rank_in_reduce)) count = 0;
  const bool is_large = count * reduction.extent() > 2048;
  if (call.in_place && is_large && call.must_avoid(Fault::in_place_reduce)) call.root = 0;
  const bool in_place = call.in_place && call.is_root();
  const Buffer& in = in_place ? call.keep(Buffer::in_place()) : reduction.operands(count);
  Buffer& out = in_place         ? reduction.operands(count)
                : call.is_root() ? reduction.room(count)
                                 : call.keep(Buffer::ignored());
  if (call.is_root()) reduction.expect(out, call.comm.size, 0, count);

  call.note(text(" with root ", call.root));
  ISSUE(call, Reduce, Ireduce, in.address(), out.address(), count, reduction.type(), reduction.op(), call.root);
}

void reduce_scatter(Operation& call, Form form) {
  Reduction& reduction = random_reduction(call, Fault::ordered_reduce_scatter);
  std::vector<int> counts(static_cast<std::size_t>(call.comm.size), reduction.random_count());
  if (form == Form::varying) {
    for (int& count : counts) count = call.shared.one_in(5) ? 0 : call.shared.between(1, count + 1);
    if (call.must_avoid(Fault::uneven_scatter_in_place)) call.in_place = false;
  }
  const auto mine = counts.begin() + call.comm.rank;
  const int total = std::accumulate(counts.begin(), counts.end(), 0);
  const Buffer& in = call.in_place ? call.keep(Buffer::in_place()) : reduction.operands(total);
  Buffer& out = call.in_place ? reduction.operands(total) : reduction.room(*mine);
  reduction.expect(out, call.comm.size, std::accumulate(counts.begin(), mine, 0), *mine);

  if (form == Form::regular) {
    ISSUE(call, Reduce_scatter_block, Ireduce_scatter_block, in.address(), out.address(), *mine, reduction.type(),
          reduction.op());
  } else {
    call.note(text(" into ", counts));
    const Numbers& kept = call.make<Numbers>(counts);
    ISSUE(call, Reduce_scatter, Ireduce_scatter, in.address(), out.address(), kept, reduction.type(), reduction.op());
  }
}

}  // namespace differential
