#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "bindings/pmpi/mpi_call.hpp"
#include "lib/collective.hpp"
#include "lib/device/runtime.hpp"

namespace mullion::detail {

/// A buffer as an MPI without GPU support can use it: itself, or if it is in device memory a copy, gaps and all.
class Mirror {
 public:
  /// Of so many blocks, which are those of `layout` if that has counts.
  Mirror(const MpiBuffer& buffer, std::size_t blocks, const MpiLayout& layout = {});

  [[nodiscard]] const MpiBuffer& buffer() const { return buffer_; }

  void write_back();

 private:
  void copy(std::byte* to, const std::byte* from) const;

  MpiBuffer buffer_;
  Device device_{};
  std::byte* original_ = nullptr;
  std::vector<std::byte> copy_;
};

/// Has `forward(send, receive)` make the call, with copies in place of its device buffers.
int forward_from_host(Collective collective, UnevenMpiCall mpi, const std::function<int(const void*, void*)>& forward);

}  // namespace mullion::detail
