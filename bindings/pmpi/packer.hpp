#pragma once

#include <mpi.h>

#include <cstddef>
#include <mutex>
#include <span>

#include "bindings/pmpi/mpi_call.hpp"
#include "rma/mpi/handles.hpp"

namespace mullion::detail {

/// Copies between buffers of any datatype and plain bytes. It does so by messages to itself, because MPI_Pack takes
/// neither MPI_BOTTOM on every MPI nor more than 2 GiB on any.
class Packer {
 public:
  Packer() : self_(Communicator::copy_of(MPI_COMM_SELF)) {}

  /// `packed` holds `blocks` blocks, which are those of `buffer` from `first_block` on.
  void pack(const MpiBuffer& buffer, std::size_t first_block, std::size_t blocks, std::span<std::byte> packed);
  void unpack(const MpiBuffer& buffer, std::size_t blocks, std::span<std::byte> packed);

 private:
  enum class Direction : std::uint8_t { pack, unpack };

  void convert(Direction direction, const MpiBuffer& buffer, std::size_t first_block, std::size_t blocks,
               std::span<std::byte> packed);

  Communicator self_;
  std::mutex mutex_;
};

}  // namespace mullion::detail
