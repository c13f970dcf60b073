#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "bindings/pmpi/mpi_call.hpp"
#include "bindings/pmpi/packer.hpp"
#include "lib/collective.hpp"
#include "lib/device/runtime.hpp"

namespace mullion::detail {

/// A buffer as an MPI without GPU support can use it: itself, or if it is in device memory a copy. The copy has the
/// same gaps, but the device's are neither read nor written.
class Mirror {
 public:
  /// Of so many blocks, which are those of `layout` if that has counts.
  Mirror(Packer& packer, const MpiBuffer& buffer, std::size_t blocks, const MpiLayout& layout = {});

  [[nodiscard]] const MpiBuffer& buffer() const { return buffer_; }

  void write_back();

  /// Consecutive bytes, or elements.
  struct Run {
    MPI_Count start;
    MPI_Count length;
  };

 private:
  void copy(const void* to, const void* from) const;

  MpiBuffer buffer_;
  const void* original_;
  Device device_{};
  std::vector<Run> runs_;  // of data, in bytes from the buffer's address
  std::vector<std::byte> copy_;
};

/// Has `forward(send, receive)` make the call, with copies in place of its device buffers.
int forward_from_host(Packer& packer, Collective collective, UnevenMpiCall mpi,
                      const std::function<int(const void*, void*)>& forward);

}  // namespace mullion::detail
