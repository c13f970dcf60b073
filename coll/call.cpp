#include "coll/call.hpp"

#include <algorithm>

#include "coll/engine.hpp"
#include "lib/kernels/kernels.hpp"
#include "lib/text.hpp"

namespace mullion::detail {
namespace {

std::span<const std::byte> bytes_of(const View& view) {
  return {static_cast<const std::byte*>(view.data), view.count * view.element_size};
}

class ArgumentChecker {
 public:
  ArgumentChecker(Collective collective, const Arguments& arguments, int rank, int ranks)
      : collective_(collective), arguments_(arguments), rank_(rank), ranks_(ranks) {}

  [[nodiscard]] Call check() const {
    const auto& [input, output, op, root, in_place] = arguments_;
    if (collective_ == Collective::barrier) return {};
    const CollectiveTraits& traits = traits_of(collective_);
    if (root < 0 || root >= ranks_) {
      refuse(ErrorCode::out_of_range, "the root is ", root, ", but the team has ranks 0 to ", ranks_ - 1);
    }
    const std::size_t input_blocks = blocks_in(traits.input, ranks_, rank_ == root);
    const std::size_t output_blocks = blocks_in(traits.output, ranks_, rank_ == root);

    // The count comes from a buffer that this rank uses: from one of a single block, if there is one.
    const bool by_output = output_blocks == 1 || input_blocks == 0;
    const View& measure = by_output ? output : input;
    const std::size_t count = count_per_block(measure, in_place    ? std::max(input_blocks, output_blocks)
                                                       : by_output ? output_blocks
                                                                   : input_blocks);
    if (input_blocks > 0) check_memory("input", input);
    if (output_blocks > 0) check_memory("output", output);
    if (output_blocks > 0 && !output.writable)
      refuse(ErrorCode::invalid_argument, "the output is a Buffer of const memory");
    if (!in_place && input_blocks > 0 && output_blocks > 0) check_pair(count, input_blocks, output_blocks);
    if (traits.reduces && !op.fits(measure.type)) {
      refuse(ErrorCode::invalid_argument, "Op::", op, " is not defined on ", measure.type);
    }

    // The output was found writable above, if this rank uses it.
    return {{count * measure.element_size, root, Action::collective, collective_, measure.type, op.kind()},
            static_cast<const std::byte*>(input.data),
            static_cast<std::byte*>(const_cast<void*>(output.data)),
            in_place};
  }

 private:
  template <class... Pieces>
  [[noreturn]] void refuse(ErrorCode code, Pieces... pieces) const {
    fail(code, collective_, " on rank ", rank_, ": ", pieces...);
  }

  [[nodiscard]] std::size_t count_per_block(const View& view, std::size_t blocks) const {
    if (blocks <= 1) return view.count;
    if (view.count % blocks != 0) {
      refuse(ErrorCode::invalid_argument, view.count, " elements do not divide among ", blocks, " ranks");
    }
    return view.count / blocks;
  }

  void check_memory(const char* role, const View& view) const {
    std::ptrdiff_t bytes = 0;
    if (__builtin_mul_overflow(view.count, view.element_size, &bytes)) {
      refuse(ErrorCode::out_of_range, "the ", role, "'s ", view.count, " elements of ", view.element_size,
             " bytes are more than an address space holds");
    }
    if (view.data == nullptr && bytes > 0) {
      refuse(ErrorCode::invalid_argument, "the ", role, " is a null pointer with a count of ", view.count);
    }
  }

  void check_size(const char* role, const View& view, std::size_t count, std::size_t blocks) const {
    std::size_t needed = 0;
    if (!__builtin_mul_overflow(count, blocks, &needed) && view.count == needed) return;
    if (blocks == 1) refuse(ErrorCode::invalid_argument, "the input has ", view.count, " elements, the output ", count);
    refuse(ErrorCode::invalid_argument, "the ", role, " has ", view.count, " elements, but ", blocks, " blocks of ",
           count, " make ", needed);
  }

  void check_pair(std::size_t count, std::size_t input_blocks, std::size_t output_blocks) const {
    const View& input = arguments_.input;
    const View& output = arguments_.output;
    if (input.type != output.type || input.element_size != output.element_size) {
      refuse(ErrorCode::invalid_argument, "the input holds ", input.type, " (size ", input.element_size,
             "), the output ", output.type, " (size ", output.element_size, ")");
    }
    check_size("input", input, count, input_blocks);
    check_size("output", output, count, output_blocks);
    if (overlap(bytes_of(input), bytes_of(output))) {
      refuse(ErrorCode::invalid_argument, "the input of ", bytes_of(input).size(), " bytes and the output of ",
             bytes_of(output).size(), " bytes overlap, the output starting at byte ",
             bytes_of(output).data() - bytes_of(input).data(), " of the input; to use one buffer, pass inplace(data)");
    }
  }

  Collective collective_;
  const Arguments& arguments_;
  int rank_;
  int ranks_;
};

}  // namespace

Call check_arguments(Collective collective, const Arguments& arguments, int rank, int ranks) {
  return ArgumentChecker{collective, arguments, rank, ranks}.check();
}

template <Collective C>
[[gnu::flatten]] void run_collective(const Team& team, const Arguments& arguments) {
  TeamState& state = TeamAccess::state_of(team);
  Call call;
  try {
    call = check_arguments(C, arguments, state.roster.rank(), state.roster.size());
  } catch (const Error&) {
    state.roster.monitor.refuse();
    throw;
  }
  Engine::of(state).run<C>(call);
}

template void run_collective<Collective::barrier>(const Team&, const Arguments&);
template void run_collective<Collective::broadcast>(const Team&, const Arguments&);
template void run_collective<Collective::reduce>(const Team&, const Arguments&);
template void run_collective<Collective::allreduce>(const Team&, const Arguments&);
template void run_collective<Collective::reduce_scatter>(const Team&, const Arguments&);
template void run_collective<Collective::allgather>(const Team&, const Arguments&);
template void run_collective<Collective::alltoall>(const Team&, const Arguments&);
template void run_collective<Collective::gather>(const Team&, const Arguments&);
template void run_collective<Collective::scatter>(const Team&, const Arguments&);

}  // namespace mullion::detail
