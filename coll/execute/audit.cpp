#include "coll/execute/audit.hpp"

namespace mullion::detail {

void Audit::begin(const CallId& call, const PairCounts* counts) {
  call_ = call;
  hops_ = 1;
  is_listening_ = false;
  unchecked_ = {};
  if (counts == nullptr) return;
  unchecked_ = counts->expected;
  for (const BlockEnd& block : counts->sent) tell(block.rank, block.bytes);
}

bool Audit::advance() {
  for (;; is_listening_ = false) {
    if (!is_listening_ && !unchecked_.empty()) {
      listen_to(unchecked_.front().rank);
    } else if (!is_listening_) {
      if (hops_ >= context_.size()) return outbox_.empty();
      tell(static_cast<int>((context_.rank() + hops_) % context_.size()), 0);
      listen_to(rank_behind(context_.rank(), static_cast<int>(hops_), context_.size()));
    }
    if (!arrival_.test()) return false;

    if (heard_.call.digest != call_.digest) context_.monitor.diverged(call_, awaited_, heard_.call);
    if (unchecked_.empty()) {
      hops_ *= 2;
    } else if (heard_.bytes == unchecked_.front().bytes) {
      unchecked_ = unchecked_.subspan(1);
    } else {
      throw count_mismatch(call_, {awaited_, heard_.bytes}, {context_.rank(), unchecked_.front().bytes});
    }
  }
}

void Audit::tell(int peer, std::size_t bytes) {
  const Claim claim{call_, bytes};
  outbox_.send(context_.endpoint, peer, Tag::audit, {bytes_in(claim)});
}

void Audit::listen_to(int peer) {
  awaited_ = peer;
  arrival_ = context_.endpoint.receive(peer, Tag::audit, writable_bytes_in(heard_));
  is_listening_ = true;
}

}  // namespace mullion::detail
