#pragma once

#include <memory>
#include <optional>

#include "bindings/pmpi/datatypes.hpp"
#include "bindings/pmpi/flatten.hpp"
#include "bindings/pmpi/mpi_call.hpp"
#include "rma/epochs/mistake.hpp"
#include "rma/epochs/typed_access.hpp"

// The buffers and the operator of a one-sided call, in Mullion's terms. What MPI would refuse is a WindowMistake.
namespace mullion::detail {

class AccessBuffer {
 public:
  AccessBuffer(const Datatypes& datatypes, const MpiBuffer& buffer) : typed{displaced(buffer.address, 0)} {
    const TypeInfo* const predefined = datatypes.find(buffer.datatype);
    std::size_t size = 0;
    if (predefined != nullptr && predefined->dense) [[likely]] {
      size = predefined->size;
      element = buffer.datatype;
    } else if (buffer.count != 0) {
      size = read_type(buffer.datatype);
    }
    if (buffer.count < 0 || __builtin_mul_overflow(size, buffer.count, &typed.bytes))
      WindowMistake::raise(MPI_ERR_COUNT, "the count is ", buffer.count);
  }
  AccessBuffer(const AccessBuffer&) = delete;
  AccessBuffer& operator=(const AccessBuffer&) = delete;
  ~AccessBuffer() = default;

  TypedBytes typed;
  MPI_Datatype element = MPI_DATATYPE_NULL;  ///< the predefined type of its data, if it has any

 private:
  std::size_t read_type(MPI_Datatype datatype);

  std::unique_ptr<const FlatType> flat_;  // unless the datatype keeps it
};

/// A predefined operator on a predefined type. MPI computes what Mullion has no kernel for.
class ElementOperator {
 public:
  /// `known` is what the drop-in knows of `element`, or null.
  ElementOperator(const TypeInfo* known, MPI_Op op, MPI_Datatype element) : op_(op), element_(element) {
    const std::optional<Op::Kind> kind = known != nullptr ? known->reduction_for(op) : std::nullopt;
    if (kind) reduction_ = &kernels().reduction(known->type, Op{*kind});
    if (known != nullptr && known->dense && (kind || op == MPI_REPLACE || op == MPI_NO_OP)) [[likely]] {
      size_ = known->size;
    } else {
      prepare_unusual(known);
    }
  }

  [[nodiscard]] std::size_t element_bytes() const { return size_; }
  [[nodiscard]] bool has_padding() const { return padded_ != nullptr; }

  /// On packed elements.
  void apply(std::byte* elements, const std::byte* operands, std::size_t bytes) const {
    if (op_ == MPI_REPLACE) return move_for_peer(elements, operands, bytes);
    padded_ ? apply_with_padding(elements, operands, bytes)
            : combine(elements, operands, bytes == size_ ? 1 : bytes / size_);
  }

 private:
  void prepare_unusual(const TypeInfo* known);
  void apply_with_padding(std::byte* elements, const std::byte* operands, std::size_t bytes) const;
  void combine_by_mpi(std::byte* elements, const std::byte* operands, std::size_t count) const;
  void combine(std::byte* elements, const std::byte* operands, std::size_t count) const {
    if (reduction_ == nullptr) return combine_by_mpi(elements, operands, count);
    reduction_->kernel({elements}, std::array{Operand{elements, Form::element}, Operand{operands, Form::element}},
                       count);
  }

  MPI_Op op_;
  MPI_Datatype element_;
  std::size_t size_ = 0;
  const Reduction* reduction_ = nullptr;
  std::unique_ptr<const TypeMap> padded_;  // of a pair
};

}  // namespace mullion::detail
