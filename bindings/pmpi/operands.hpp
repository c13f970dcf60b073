#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "bindings/pmpi/datatypes.hpp"
#include "bindings/pmpi/flatten.hpp"
#include "bindings/pmpi/mpi_call.hpp"
#include "bindings/pmpi/program_operator.hpp"
#include "bindings/pmpi/report.hpp"
#include "coll/schedule/neighbors.hpp"
#include "lib/kernels/custom.hpp"
#include "lib/limits.hpp"
#include "lib/signature.hpp"

// What a call's arguments mean on this rank. All of it borrows from the program.
namespace mullion::detail {

/// One of a call's buffers, as this rank uses it.
struct Side {
  MpiBuffer buffer{};
  std::size_t blocks = 0;  ///< 0 if it is not used
  MpiLayout layout{};      ///< without counts if the blocks are equal, and without displacements if they adjoin
  TypeInfo type{};         ///< For a reduction its size includes a pair's padding, since the kernels take C's structs.
  std::size_t elements = 0;  ///< in all blocks

  /// The blocks of a w form that hold data. All above then count in bytes, and the type is dense if all of these are.
  std::span<const MpiBuffer> typed_blocks{};

  [[nodiscard]] MPI_Count count_of(std::size_t block) const {
    return layout.counts ? layout.counts[block] : buffer.count;
  }
  [[nodiscard]] std::size_t bytes_of(std::size_t block) const {
    return static_cast<std::size_t>(count_of(block)) * type.size;
  }
  [[nodiscard]] bool has_displacements() const { return blocks > 0 && layout.counts && layout.displacements; }

  /// Where its data is, if it is plain and has no displacements.
  [[nodiscard]] std::span<std::byte> bytes() const { return {displaced(buffer.address, 0), elements * type.size}; }
  [[nodiscard]] bool is_plain() const { return type.dense || bytes().empty(); }

  /// False if a count is negative, or they are more than memory holds.
  bool count_elements() {
    if (!layout.counts)
      return buffer.count >= 0 && !__builtin_mul_overflow(blocks, static_cast<std::size_t>(buffer.count), &elements);
    elements = 0;
    for (std::size_t i = 0; i < blocks; ++i) {
      const MPI_Count count = layout.counts[i];
      if (count < 0 || __builtin_add_overflow(elements, count, &elements)) return false;
    }
    return true;
  }

  /// False if MPI would refuse it.
  bool describe(const Datatypes& datatypes) {
    if (blocks == 0) return true;
    const std::optional<TypeInfo> info = datatypes.describe(buffer.datatype);
    if (!info || buffer.address == MPI_IN_PLACE || !count_elements()) return false;
    type = *info;
    std::size_t total = 0;
    if (__builtin_mul_overflow(type.size, elements, &total) || total > largest_size) return false;
    return buffer.address != nullptr || total == 0 || has_displacements() || is_displaced(buffer.datatype);
  }

  /// Calls `visit(first element, count)` for each block that has any. Blocks without displacements count as one.
  template <class Visit>
  void for_each_block(Visit visit) const {
    if (!has_displacements()) return visit(MPI_Count{0}, elements);
    for (std::size_t i = 0; i < blocks; ++i) {
      if (const MPI_Count count = layout.counts[i]; count > 0)
        visit(layout.displacements[i], static_cast<std::size_t>(count));
    }
  }

  /// All blocks as one element.
  [[nodiscard]] TypeMap map_of_all(const TypeMap& element) const {
    TypeMap::Builder all{blocks};
    for_each_block([&](MPI_Count first, std::size_t count) { all.add(first * element.extent(), count, element); });
    return std::move(all).finish(0);
  }
};

/// Whether this rank passes MPI_IN_PLACE where MPI allows that.
inline bool passes_in_place(Collective collective, const MpiCall& mpi, bool is_root) {
  const CollectiveTraits& traits = traits_of(collective);
  return (traits.input == Extent::all_at_root ? mpi.receive.address : mpi.send.address) == MPI_IN_PLACE &&
         (is_root || !traits.rooted || collective == Collective::broadcast);
}

/// Both buffers of a call. In place, `output` is the one buffer, and `input` is not used.
struct Operands {
  Operands(Collective collective, const MpiCall& mpi, int rank, int ranks)
      : input{mpi.send, blocks_in(traits_of(collective).input, ranks, rank == mpi.root)},
        output{mpi.receive, blocks_in(traits_of(collective).output, ranks, rank == mpi.root)},
        signature{0, mpi.root, Action::collective, collective},
        op(mpi.op),
        team_size(ranks) {
    const bool scatters = traits_of(collective).input == Extent::all_at_root;
    in_place = passes_in_place(collective, mpi, rank == mpi.root);
    if (in_place) {
      output = {scatters ? mpi.send : mpi.receive, std::max(input.blocks, output.blocks)};
      input.blocks = 0;
    }
    if (collective == Collective::exscan && rank == 0 && !in_place) output.blocks = 0;
  }

  /// Looks up the datatypes and the operator. Verdict::handled unless the call must be left to MPI for those.
  Verdict describe(const Datatypes& datatypes) {
    if (!input.describe(datatypes) || !output.describe(datatypes)) return Verdict::refused;
    if (!traits_of(signature.collective).reduces) return Verdict::handled;
    const TypeInfo type = input.blocks > 0 ? TypeInfo{input.type} : TypeInfo{output.type};
    const std::optional<Op::Kind> kind = type.reduction_for(op);
    if (!kind) [[unlikely]] {
      return describe_program_operator(type.size);
    }
    signature.type = type.type;
    signature.op = *kind;
    if (!type.dense) input.type.size = output.type.size = size_of(type.type);
    return Verdict::handled;
  }

  [[nodiscard]] bool has_program_operator() const { return signature.op >= Op::Kind::function; }

  /// For a call with equal blocks.
  [[nodiscard]] bool sizes_agree() const {
    return input.blocks == 0 || output.blocks == 0 || input.bytes_of(0) == output.bytes_of(0);
  }

  [[nodiscard]] std::size_t larger_bytes() const { return std::max(input.bytes().size(), output.bytes().size()); }

  Side input;
  Side output;
  bool in_place = false;
  Signature signature;  ///< whose bytes are left to the caller
  MPI_Op op;
  int team_size;
  const Neighbors* neighbors = nullptr;  ///< in a neighbourhood collective

 private:
  Verdict describe_program_operator(std::size_t element_size) {
    const std::optional<Op::Kind> kind = ProgramOperator::kind_of(op);
    if (!kind) return Verdict::no_kernel;
    if (element_size > CustomReduction::largest_element) return Verdict::large_element;
    signature.op = element_size > 0 ? *kind : Op::Kind::bit_or;  // Without data, any operator will do.
    signature.element_size = static_cast<std::uint32_t>(element_size);
    return Verdict::handled;
  }
};

}  // namespace mullion::detail
