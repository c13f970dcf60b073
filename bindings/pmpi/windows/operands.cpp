#include "bindings/pmpi/windows/operands.hpp"

#include <vector>

#include "rma/mpi/handles.hpp"

namespace mullion::detail {

[[gnu::noinline]] std::size_t AccessBuffer::read_type(MPI_Datatype datatype) {
  if (datatype == MPI_DATATYPE_NULL || datatype == MPI_Datatype{})
    WindowMistake::raise(MPI_ERR_TYPE, "a datatype is null");
  const FlatType* flat = known_flat_type(datatype);
  if (flat == nullptr || flat->is_opaque)
    flat = (flat_ = std::make_unique<const FlatType>(flatten_fully(datatype))).get();
  if (!flat->map.is_dense()) typed.map = &flat->map;
  element = flat->element;
  return flat->map.size();
}

// MPIs take more than the standard defines, such as sums of MPI_CHAR, but no logical or bitwise operator on
// floating-point numbers.
[[gnu::noinline]] void ElementOperator::prepare_unusual(const TypeInfo* known) {
  if (const std::optional<Op::Kind> kind = TypeInfo::kind_of(op_); kind && known != nullptr) {
    const bool is_for_pairs = *kind == Op::Kind::minloc || *kind == Op::Kind::maxloc;
    if (!Op{*kind}.fits(known->type) && (is_for_pairs || known->type > DType::uint64))
      WindowMistake::raise(MPI_ERR_OP, "the operator ", Op{*kind}, " is not defined on ", known->type);
  } else if (!kind && op_ != MPI_REPLACE && op_ != MPI_NO_OP) {
    WindowMistake::raise(MPI_ERR_OP, "the operator is not a predefined one");
  }
  TypeMap map = flatten(element_).map;
  size_ = map.size();
  if (!map.is_dense()) padded_ = std::make_unique<const TypeMap>(std::move(map));
}

[[gnu::noinline]] void ElementOperator::apply_with_padding(std::byte* elements, const std::byte* operands,
                                                           std::size_t bytes) const {
  const std::size_t count = bytes / size_;
  const std::size_t spread_bytes = count * static_cast<std::size_t>(padded_->extent());
  std::vector<std::byte> spread(2 * spread_bytes);
  padded_->unpack(spread.data(), 0, {elements, bytes});
  padded_->unpack(&spread[spread_bytes], 0, {operands, bytes});
  combine(spread.data(), &spread[spread_bytes], count);
  padded_->pack(spread.data(), 0, {elements, bytes});
}

// A window's elements need not be aligned, but MPI's operators count on that.
[[gnu::noinline]] void ElementOperator::combine_by_mpi(std::byte* elements, const std::byte* operands,
                                                       std::size_t count) const {
  const std::size_t bytes = count * (padded_ ? static_cast<std::size_t>(padded_->extent()) : size_);
  const std::vector<std::byte> given(operands, operands + bytes);
  std::vector<std::byte> results(elements, elements + bytes);
  check_mpi(PMPI_Reduce_local(given.data(), results.data(), static_cast<int>(count), element_, op_),
            "MPI_Reduce_local");
  move_for_peer(elements, results.data(), bytes);
}

}  // namespace mullion::detail
