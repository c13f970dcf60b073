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

  /// `packed` holds `blocks` blocks, which are those of `buffer` from `first_block` on. If it has room for the padding
  /// of MPI_DOUBLE_INT or its kin, as for a reduction, the pairs keep their places. The padding is never copied.
  void pack(const MpiBuffer& buffer, std::size_t first_block, std::size_t blocks, std::span<std::byte> packed);
  void unpack(const MpiBuffer& buffer, std::size_t blocks, std::span<std::byte> packed);

  /// Returns `call(communicator)`, on a communicator of this rank alone whose errors return.
  template <class Call>
  int on_own_communicator(Call call) {
    const std::lock_guard lock{mutex_};
    return call(self_.get());
  }

 private:
  enum class Direction : std::uint8_t { pack, unpack };

  struct End {
    std::byte* address;
    int count;
    MPI_Datatype datatype;
  };

  void convert(Direction direction, const MpiBuffer& buffer, std::size_t first_block, std::size_t blocks,
               std::span<std::byte> packed);
  void send_to_self(const End& from, const End& to);

  Communicator self_;
  std::mutex mutex_;
};

}  // namespace mullion::detail
