#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "rma/transport/endpoint.hpp"
#include "rma/watch/roll.hpp"
#include "rma/watch/status.hpp"

namespace mullion::detail {

/// What a rank tells another that cannot read its Status.
struct Notice {
  enum class Kind : std::uint8_t { in_call, failed, left, broken, roll_call, answer };

  Kind kind = Kind::in_call;
  CallId call{};
  Occasion occasion{};
  Attendance attendance{};

  // Peers::tell() fills these in.
  int rank = 0;
  Departure departure = Departure::none;
  Cause cause{};
};

/// How a rank and the others of its team learn of each other's state: by their Status where they share memory, and
/// else by notices.
struct Peers {
  /// A rank of this node.
  struct Neighbour {
    int rank;
    const Status* status;
  };

  static constexpr int every_rank = std::numeric_limits<int>::max();

  /// Null unless `other` is a neighbour.
  [[nodiscard]] const Status* status_of(int other) const {
    const auto found = std::ranges::lower_bound(neighbours, other, {}, &Neighbour::rank);
    return found != neighbours.end() && found->rank == other ? found->status : nullptr;
  }

  [[nodiscard]] bool has_remote_ranks() const {
    return endpoint != nullptr && endpoint->size() > std::ssize(neighbours) + 1;
  }

  /// A notice counts as sent once it has arrived, so that the team's end can tell when none is under way.
  void tell(int peer, Notice notice) {
    if (endpoint == nullptr) return;
    notice.rank = rank;
    notice.departure = own->departure();
    if (notice.kind == Notice::Kind::broken) notice.cause = own->cause();
    sent.send(*endpoint, peer, Tag::notice, {bytes_in(notice), SendMode::synchronous});
  }

  /// The next `most` in rank order that are no neighbours.
  void tell_remote_ranks(const Notice& notice, int most = every_rank) {
    for (int hops = 1; endpoint != nullptr && hops < endpoint->size() && most > 0; ++hops) {
      const int peer = (rank + hops) % endpoint->size();
      if (status_of(peer) != nullptr) continue;
      tell(peer, notice);
      --most;
    }
  }

  bool try_read(Notice& notice) {
    sent.empty();
    return endpoint != nullptr && endpoint->try_receive(Tag::notice, writable_bytes_in(notice));
  }

  Status* own = nullptr;
  int rank = 0;
  std::vector<Neighbour> neighbours{};  ///< in rank order
  const Endpoint* endpoint = nullptr;
  Directory directory{};
  SendQueue sent{};
};

}  // namespace mullion::detail
