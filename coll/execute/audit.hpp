#pragma once

#include <cstddef>
#include <span>

#include "rma/team/team_context.hpp"

namespace mullion::detail {

/// Under MULLION_CHECK, compares one call's arguments across the team. A rank first checks the counts that are meant
/// for it, and then takes part in a barrier whose every message is compared. So none gets through unless all agree.
class Audit {
 public:
  explicit Audit(TeamContext& context) : context_(context) {}

  /// `counts` may be null, and must otherwise live until the audit has ended.
  void begin(const CallId& call, const PairCounts* counts);

  /// Does what can be done without waiting. True once the call has passed, and an Error if it has not.
  bool advance();

  /// The rank for which the last advance() waited.
  [[nodiscard]] int awaited() const { return awaited_; }

  void abandon() noexcept { arrival_.cancel(); }

 private:
  struct Claim {
    CallId call;
    std::size_t bytes = 0;
  };

  void tell(int peer, std::size_t bytes);
  void listen_to(int peer);

  TeamContext& context_;
  CallId call_;
  std::span<const BlockEnd> unchecked_;
  std::int64_t hops_ = 0;  // of the barrier's next round
  bool is_listening_ = false;
  int awaited_ = any_rank;
  Claim heard_;
  TransportRequest arrival_;
  SendQueue outbox_;
};

}  // namespace mullion::detail
