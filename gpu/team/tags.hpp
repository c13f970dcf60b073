#pragma once

#include "rma/transport/packet.hpp"

// The tags of this layer's messages.
namespace mullion::detail {

inline constexpr Tag connection_tag = Tag::first_free;
inline constexpr Tag request_tag = Tag::first_free + 1;  ///< of a put or get that the owner carries out
inline constexpr Tag put_data_tag = Tag::first_free + 2;
inline constexpr Tag answer_tag = Tag::first_free + 3;
inline constexpr Tag first_fifo_tag = Tag::first_free + 4;  ///< one for each relayed FIFO of a pair

}  // namespace mullion::detail
