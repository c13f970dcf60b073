#pragma once

#include "coll/call.hpp"
#include "rma/channel/channels.hpp"

namespace mullion::detail {

/// The one-step algorithms written out over the board, for calls so small that a plan would cost as much as the data.
/// Reductions combine in the same order as those algorithms, and so give the same bits.
class Direct {
 public:
  Direct(Channels& channels, int rank, int ranks)
      : board_(channels.board()), publisher_(channels.publisher()), rank_(rank), ranks_(ranks) {}

  void run(const Call& call, const CallId& id);

 private:
  class Exchange;

  Board* board_;
  Publisher& publisher_;
  int rank_;
  int ranks_;
};

}  // namespace mullion::detail
