#pragma once

#include <cstdint>

namespace mullion::detail {

enum class Collective : std::uint8_t {
  barrier,
  broadcast,
  reduce,
  allreduce,
  reduce_scatter,
  allgather,
  alltoall,
  gather,
  scatter,
};

}  // namespace mullion::detail
