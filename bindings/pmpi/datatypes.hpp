#pragma once

#include <mpi.h>
#include <mullion/op.hpp>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>

namespace mullion::detail {

/// What the drop-in needs to know of a datatype.
struct TypeInfo {
  std::size_t size = 0;         ///< bytes of data in one element
  DType type = DType::byte;     ///< for reductions
  bool dense = false;           ///< whether elements are those bytes in order, without gaps
  std::uint16_t operators = 0;  ///< a bit for each Op::Kind that the drop-in takes on it

  [[nodiscard]] bool reduces_with(Op op) const { return ((operators >> static_cast<unsigned>(op.kind())) & 1U) != 0; }
};

/// MPI's datatypes and operators in Mullion's terms. The predefined ones are found without a call to MPI.
class Datatypes {
 public:
  Datatypes();

  /// Empty for a datatype that MPI would refuse.
  [[nodiscard]] std::optional<TypeInfo> describe(MPI_Datatype datatype) const {
    for (std::size_t slot = hash(datatype); table_[slot].info.size != 0; slot = (slot + 1) % table_.size()) {
      if (table_[slot].handle == datatype) return table_[slot].info;
    }
    return ask_mpi(datatype);
  }

  /// Empty for an operator that is left to MPI.
  static std::optional<Op> translate(MPI_Op op) {
    if (op == MPI_SUM) return Op::sum;
    if (op == MPI_MAX) return Op::max;
    if (op == MPI_MIN) return Op::min;
    if (op == MPI_PROD) return Op::prod;
    if (op == MPI_LAND) return Op::logical_and;
    if (op == MPI_LOR) return Op::logical_or;
    if (op == MPI_LXOR) return Op::logical_xor;
    if (op == MPI_BAND) return Op::bit_and;
    if (op == MPI_BOR) return Op::bit_or;
    if (op == MPI_BXOR) return Op::bit_xor;
    return std::nullopt;
  }

 private:
  struct Entry {
    MPI_Datatype handle{};
    TypeInfo info;
  };

  // A handle is an int in MPICH and a pointer in Open MPI.
  static std::size_t hash(MPI_Datatype handle) {
    using Word = std::conditional_t<sizeof(MPI_Datatype) == sizeof(std::uint32_t), std::uint32_t, std::uint64_t>;
    return (std::bit_cast<Word>(handle) * 0x9e3779b97f4a7c15U) >> 57U;
  }

  static std::optional<TypeInfo> ask_mpi(MPI_Datatype datatype);

  void add(MPI_Datatype handle, DType type, std::uint16_t operators);

  std::array<Entry, 128> table_{};
};

}  // namespace mullion::detail
