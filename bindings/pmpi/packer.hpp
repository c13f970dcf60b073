#pragma once

#include <mpi.h>

#include <cstddef>
#include <mutex>
#include <span>

#include "bindings/pmpi/bypass.hpp"
#include "bindings/pmpi/mpi_call.hpp"
#include "rma/mpi/handles.hpp"

namespace mullion::detail {

/// Has MPI copy buffers that may be in the memory of a GPU runtime that Mullion does not know. It does so by messages
/// to itself, because MPI_Pack does not take MPI_BOTTOM on every MPI.
class Packer {
 public:
  enum class Direction : std::uint8_t { pack, unpack };

  static constexpr std::size_t largest_element = std::size_t{1} << 30U;

  Packer() : self_(Communicator::copy_of(MPI_COMM_SELF)) {}

  /// If `packed` has room for the padding of MPI_DOUBLE_INT or its kin, as for a reduction, the pairs keep their
  /// places. The padding is never copied.
  void copy(Direction direction, const MpiBuffer& buffer, std::span<std::byte> packed);

  /// Returns `call(communicator)`, on a communicator of this rank alone whose errors return.
  template <class Call>
  int on_own_communicator(Call call) {
    const std::lock_guard lock{mutex_};
    const Bypass bypass;
    return call(self_.get());
  }

 private:
  Communicator self_;
  std::mutex mutex_;
};

}  // namespace mullion::detail
