#pragma once

#include <mullion/atomic.hpp>

#include <cstdint>

#include "rma/remote/rma_queues.hpp"

namespace mullion::detail {

/// A blocking compare_exchange on a word of the library's own.
Exchanged<std::uint64_t> compare_exchange_word(RmaQueues& rma_queues, const Location& word, std::uint64_t expected,
                                               std::uint64_t desired);

}  // namespace mullion::detail
