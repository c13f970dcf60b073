#pragma once

#include <mullion/detail/arguments.hpp>

#include <span>

// Every function here is collective: all ranks of the team call it, in the same order, with the same count, type,
// operator, root and last argument. That may be `nonblocking`, `detached`, `persistent` or gpu::on(stream); without one
// the call is complete on return. Buffers are in host or GPU memory, and borrowed until completion. An input and an
// output must not overlap: use inplace(). A buffer that matters only at the root may be empty elsewhere. A "block" is
// one rank's share of a buffer.
namespace mullion {

/// Is complete once every rank has called it.
template <CollectiveCompletion How = Blocking>
auto barrier(const Team& team, How how = {}) {
  return detail::call<Collective::barrier>(how, team, {.particulars = {}});
}

/// Is complete at the root once every rank has called it.
template <CollectiveCompletion How = Blocking>
auto fanin(const Team& team, int root, How how = {}) {
  return detail::call<Collective::fanin>(how, team, {.particulars = {.root = root}});
}

/// Is complete once the root has called it.
template <CollectiveCompletion How = Blocking>
auto fanout(const Team& team, int root, How how = {}) {
  return detail::call<Collective::fanout>(how, team, {.particulars = {.root = root}});
}

/// Copies the root's `data` into every other rank's.
template <OutputBuffer B, class How = Blocking>
requires detail::MayBorrow<How, B>
auto broadcast(const Team& team, B&& data, int root, How how = {}) {
  return detail::call<Collective::broadcast>(how, team, inplace(data), {.root = root});
}

/// Copies the root's `value` into every other rank's.
template <Scalar T, CollectiveCompletion How = Blocking>
auto broadcast(const Team& team, T& value, int root, How how = {}) {
  return broadcast(team, std::span{&value, 1}, root, how);
}

/// Copies the root's `input` into every rank's `output`, the root's included.
template <InputBuffer In, OutputFor<In> Out, class How = Blocking>
requires detail::MayBorrow<How, In, Out>
auto broadcast(const Team& team, In&& input, Out&& output, int root, How how = {}) {
  return detail::call<Collective::broadcast>(how, team, input, output, {.root = root});
}

/// Combines all ranks' inputs, element by element, into the root's `output`.
template <InputBuffer In, OutputFor<In> Out, OperatorFor<detail::ElementOf<In>> O, class How = Blocking>
requires detail::MayBorrow<How, In, Out>
auto reduce(const Team& team, In&& input, Out&& output, O op, int root, How how = {}) {
  return detail::call<Collective::reduce>(how, team, input, output,
                                          {.op = detail::operator_on<detail::ElementOf<In>>(op), .root = root});
}

/// In place: the result replaces the root's `data`. The other ranks' is only read.
template <class B, detail::Lifetime L, OperatorFor<detail::ElementOf<B>> O, class How = Blocking>
requires detail::MayUse<How, L>
auto reduce(const Team& team, InPlace<B, L> data, O op, int root, How how = {}) {
  return detail::call<Collective::reduce>(how, team, data,
                                          {.op = detail::operator_on<detail::ElementOf<B>>(op), .root = root});
}

/// Combines all ranks' inputs, element by element, into every rank's `output`. All get the same bits.
template <InputBuffer In, OutputFor<In> Out, OperatorFor<detail::ElementOf<In>> O, class How = Blocking>
requires detail::MayBorrow<How, In, Out>
auto allreduce(const Team& team, In&& input, Out&& output, O op, How how = {}) {
  return detail::call<Collective::allreduce>(how, team, input, output,
                                             {.op = detail::operator_on<detail::ElementOf<In>>(op)});
}

/// In place: the result replaces `data`.
template <class B, detail::Lifetime L, OperatorFor<detail::ElementOf<B>> O, class How = Blocking>
requires detail::MayUse<How, L>
auto allreduce(const Team& team, InPlace<B, L> data, O op, How how = {}) {
  return detail::call<Collective::allreduce>(how, team, data, {.op = detail::operator_on<detail::ElementOf<B>>(op)});
}

/// Combines all ranks' inputs, which hold one block for each rank, and gives block r of the result to rank r.
template <InputBuffer In, OutputFor<In> Out, OperatorFor<detail::ElementOf<In>> O, class How = Blocking>
requires detail::MayBorrow<How, In, Out>
auto reduce_scatter(const Team& team, In&& input, Out&& output, O op, How how = {}) {
  return detail::call<Collective::reduce_scatter>(how, team, input, output,
                                                  {.op = detail::operator_on<detail::ElementOf<In>>(op)});
}

/// In place: as in MPI, this rank's result replaces the first block of `data`.
template <class B, detail::Lifetime L, OperatorFor<detail::ElementOf<B>> O, class How = Blocking>
requires detail::MayUse<How, L>
auto reduce_scatter(const Team& team, InPlace<B, L> data, O op, How how = {}) {
  return detail::call<Collective::reduce_scatter>(how, team, data,
                                                  {.op = detail::operator_on<detail::ElementOf<B>>(op)});
}

/// Combines the inputs of ranks 0 to r, element by element, into the `output` of rank r. Not with avg or a factor.
template <InputBuffer In, OutputFor<In> Out, OperatorFor<detail::ElementOf<In>> O, class How = Blocking>
requires detail::MayBorrow<How, In, Out>
auto scan(const Team& team, In&& input, Out&& output, O op, How how = {}) {
  return detail::call<Collective::scan>(how, team, input, output,
                                        {.op = detail::operator_on<detail::ElementOf<In>>(op)});
}

/// In place: the result replaces `data`.
template <class B, detail::Lifetime L, OperatorFor<detail::ElementOf<B>> O, class How = Blocking>
requires detail::MayUse<How, L>
auto scan(const Team& team, InPlace<B, L> data, O op, How how = {}) {
  return detail::call<Collective::scan>(how, team, data, {.op = detail::operator_on<detail::ElementOf<B>>(op)});
}

/// The same for ranks 0 to r - 1. The `output` of rank 0 stays as it is.
template <InputBuffer In, OutputFor<In> Out, OperatorFor<detail::ElementOf<In>> O, class How = Blocking>
requires detail::MayBorrow<How, In, Out>
auto exscan(const Team& team, In&& input, Out&& output, O op, How how = {}) {
  return detail::call<Collective::exscan>(how, team, input, output,
                                          {.op = detail::operator_on<detail::ElementOf<In>>(op)});
}

/// In place: the result replaces `data`, on all but rank 0.
template <class B, detail::Lifetime L, OperatorFor<detail::ElementOf<B>> O, class How = Blocking>
requires detail::MayUse<How, L>
auto exscan(const Team& team, InPlace<B, L> data, O op, How how = {}) {
  return detail::call<Collective::exscan>(how, team, data, {.op = detail::operator_on<detail::ElementOf<B>>(op)});
}

/// Copies rank r's `input` into block r of every rank's `output`.
template <InputBuffer In, OutputFor<In> Out, class How = Blocking>
requires detail::MayBorrow<How, In, Out>
auto allgather(const Team& team, In&& input, Out&& output, How how = {}) {
  return detail::call<Collective::allgather>(how, team, input, output);
}

/// In place: rank r's input is block r of its `data`.
template <class B, detail::Lifetime L, class How = Blocking>
requires detail::MayUse<How, L>
auto allgather(const Team& team, InPlace<B, L> data, How how = {}) {
  return detail::call<Collective::allgather>(how, team, data);
}

/// Copies block j of rank i's `input` into block i of rank j's `output`.
template <InputBuffer In, OutputFor<In> Out, class How = Blocking>
requires detail::MayBorrow<How, In, Out>
auto alltoall(const Team& team, In&& input, Out&& output, How how = {}) {
  return detail::call<Collective::alltoall>(how, team, input, output);
}

/// In place: the blocks received replace the blocks sent.
template <class B, detail::Lifetime L, class How = Blocking>
requires detail::MayUse<How, L>
auto alltoall(const Team& team, InPlace<B, L> data, How how = {}) {
  return detail::call<Collective::alltoall>(how, team, data);
}

/// Copies rank r's `input` into block r of the root's `output`.
template <InputBuffer In, OutputFor<In> Out, class How = Blocking>
requires detail::MayBorrow<How, In, Out>
auto gather(const Team& team, In&& input, Out&& output, int root, How how = {}) {
  return detail::call<Collective::gather>(how, team, input, output, {.root = root});
}

/// In place: the root passes all blocks, with its own filled in. Every other rank passes its one block.
template <class B, detail::Lifetime L, class How = Blocking>
requires detail::MayUse<How, L>
auto gather(const Team& team, InPlace<B, L> data, int root, How how = {}) {
  return detail::call<Collective::gather>(how, team, data, {.root = root});
}

/// Copies block r of the root's `input` into rank r's `output`.
template <InputBuffer In, OutputFor<In> Out, class How = Blocking>
requires detail::MayBorrow<How, In, Out>
auto scatter(const Team& team, In&& input, Out&& output, int root, How how = {}) {
  return detail::call<Collective::scatter>(how, team, input, output, {.root = root});
}

/// In place: the root passes all blocks, and its own stays where it is. Every other rank passes its one block.
template <class B, detail::Lifetime L, class How = Blocking>
requires detail::MayUse<How, L>
auto scatter(const Team& team, InPlace<B, L> data, int root, How how = {}) {
  return detail::call<Collective::scatter>(how, team, data, {.root = root});
}

}  // namespace mullion
