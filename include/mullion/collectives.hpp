#pragma once

#include <mullion/detail/arguments.hpp>

#include <span>

// Every function here is collective: all ranks of the team call it, in the same order, with the same count, type,
// operator and root. Buffers may be reused on return. An input and an output must not overlap: use inplace().
// A buffer that matters only at the root may be empty elsewhere. A "block" is one rank's share of a buffer.
namespace mullion {

/// Returns once every rank has called it.
inline void barrier(const Team& team) { detail::run_collective<detail::Collective::barrier>(team, {}); }

/// Copies the root's `data` into every other rank's.
template <OutputBuffer B>
void broadcast(const Team& team, B&& data, int root) {
  detail::run<detail::Collective::broadcast>(team, inplace(data), root);
}

/// Copies the root's `value` into every other rank's.
template <Scalar T>
void broadcast(const Team& team, T& value, int root) {
  broadcast(team, std::span{&value, 1}, root);
}

/// Copies the root's `input` into every rank's `output`, the root's included.
template <InputBuffer In, OutputFor<In> Out>
void broadcast(const Team& team, const In& input, Out&& output, int root) {
  detail::run<detail::Collective::broadcast>(team, input, output, root);
}

/// Combines all ranks' inputs, element by element, into the root's `output`.
template <InputBuffer In, OutputFor<In> Out, OperatorFor<detail::ElementOf<In>> O>
void reduce(const Team& team, const In& input, Out&& output, O op, int root) {
  detail::run<detail::Collective::reduce>(team, input, output, root, op);
}

/// In place: the result replaces the root's `data`. The other ranks' is only read.
template <class B, OperatorFor<detail::ElementOf<B>> O>
void reduce(const Team& team, InPlace<B> data, O op, int root) {
  detail::run<detail::Collective::reduce>(team, data, root, op);
}

/// Combines all ranks' inputs, element by element, into every rank's `output`. All get the same bits.
template <InputBuffer In, OutputFor<In> Out, OperatorFor<detail::ElementOf<In>> O>
void allreduce(const Team& team, const In& input, Out&& output, O op) {
  detail::run<detail::Collective::allreduce>(team, input, output, 0, op);
}

/// In place: the result replaces `data`.
template <class B, OperatorFor<detail::ElementOf<B>> O>
void allreduce(const Team& team, InPlace<B> data, O op) {
  detail::run<detail::Collective::allreduce>(team, data, 0, op);
}

/// Combines all ranks' inputs, which hold one block for each rank, and gives block r of the result to rank r.
template <InputBuffer In, OutputFor<In> Out, OperatorFor<detail::ElementOf<In>> O>
void reduce_scatter(const Team& team, const In& input, Out&& output, O op) {
  detail::run<detail::Collective::reduce_scatter>(team, input, output, 0, op);
}

/// In place: as in MPI, this rank's result replaces the first block of `data`.
template <class B, OperatorFor<detail::ElementOf<B>> O>
void reduce_scatter(const Team& team, InPlace<B> data, O op) {
  detail::run<detail::Collective::reduce_scatter>(team, data, 0, op);
}

/// Copies rank r's `input` into block r of every rank's `output`.
template <InputBuffer In, OutputFor<In> Out>
void allgather(const Team& team, const In& input, Out&& output) {
  detail::run<detail::Collective::allgather>(team, input, output);
}

/// In place: rank r's input is block r of its `data`.
template <class B>
void allgather(const Team& team, InPlace<B> data) {
  detail::run<detail::Collective::allgather>(team, data);
}

/// Copies block j of rank i's `input` into block i of rank j's `output`.
template <InputBuffer In, OutputFor<In> Out>
void alltoall(const Team& team, const In& input, Out&& output) {
  detail::run<detail::Collective::alltoall>(team, input, output);
}

/// In place: the blocks received replace the blocks sent.
template <class B>
void alltoall(const Team& team, InPlace<B> data) {
  detail::run<detail::Collective::alltoall>(team, data);
}

/// Copies rank r's `input` into block r of the root's `output`.
template <InputBuffer In, OutputFor<In> Out>
void gather(const Team& team, const In& input, Out&& output, int root) {
  detail::run<detail::Collective::gather>(team, input, output, root);
}

/// In place: the root passes all blocks, with its own filled in. Every other rank passes its one block.
template <class B>
void gather(const Team& team, InPlace<B> data, int root) {
  detail::run<detail::Collective::gather>(team, data, root);
}

/// Copies block r of the root's `input` into rank r's `output`.
template <InputBuffer In, OutputFor<In> Out>
void scatter(const Team& team, const In& input, Out&& output, int root) {
  detail::run<detail::Collective::scatter>(team, input, output, root);
}

/// In place: the root passes all blocks, and its own stays where it is. Every other rank passes its one block.
template <class B>
void scatter(const Team& team, InPlace<B> data, int root) {
  detail::run<detail::Collective::scatter>(team, data, root);
}

}  // namespace mullion
