#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "rma/transport/endpoint.hpp"
#include "rma/watch/status.hpp"
#include "rma/watch/survey.hpp"

namespace mullion::detail {

/// What a rank tells another that cannot read its Status.
struct StatusMessage {
  enum class Kind : std::uint8_t { in_call, failed, left, broken, survey_start, answer };

  Kind kind = Kind::in_call;
  CallId call{};
  Occasion occasion{};
  SurveyAnswer survey_answer{};

  // Peers::tell() fills these in.
  int rank = 0;
  Departure departure = Departure::none;
  Cause cause{};
};

/// How a rank and the others of its team learn of each other's state: by their Status where they share memory, and
/// else by status messages.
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

  /// A status message counts as sent once it has arrived, so that the team's end can tell when none is under way.
  void tell(int peer, StatusMessage message) {
    if (endpoint == nullptr) return;
    message.rank = rank;
    message.departure = own->departure();
    if (message.kind == StatusMessage::Kind::broken) message.cause = own->cause();
    sent.send(*endpoint, peer, Tag::status, {bytes_in(message), SendMode::synchronous});
  }

  /// The next `most` in rank order that are no neighbours.
  void tell_remote_ranks(const StatusMessage& message, int most = every_rank) {
    for (int hops = 1; endpoint != nullptr && hops < endpoint->size() && most > 0; ++hops) {
      const int peer = (rank + hops) % endpoint->size();
      if (status_of(peer) != nullptr) continue;
      tell(peer, message);
      --most;
    }
  }

  bool try_read(StatusMessage& message) {
    sent.empty();
    return endpoint != nullptr && endpoint->try_receive(Tag::status, writable_bytes_in(message));
  }

  Status* own = nullptr;
  int rank = 0;
  std::vector<Neighbour> neighbours{};  ///< in rank order
  const Endpoint* endpoint = nullptr;
  Directory directory{};
  SendQueue sent{};
};

}  // namespace mullion::detail
