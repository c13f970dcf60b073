#pragma once

#include <mpi.h>

#include <atomic>

#include "lib/chain.hpp"
#include "rma/transport/transport.hpp"

namespace mullion::detail {

class ProgramMessage;

/// Receives that a message from another node may match, but that MPI does not know of.
///
/// A receive from any source cannot be posted both with the transport and with MPI, since both might match it. So it is
/// posted with the transport, and MPI is probed for it. Later receives on its communicator are held too, or they would
/// overtake it. The transport's lock guards all of it, so that no ring is read between a probe and its claim.
/// Nothing probes while the rank is blocked in MPI, which is why there is the Fallback.
class HeldReceives final : public PendingWork {
 public:
  struct Entry {
    ProgramMessage* receive = nullptr;  ///< null unless it is held
    MPI_Comm communicator = MPI_COMM_NULL;
    int source = 0;
    int tag = 0;
    ChainHook<Entry> hook{};
  };

  /// While one lives, advance() does nothing.
  class Pause {
   public:
    explicit Pause(HeldReceives& held) : held_(held), was_paused_(std::exchange(held.is_paused_, true)) {}
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause() { held_.is_paused_ = was_paused_; }

   private:
    HeldReceives& held_;
    bool was_paused_;
  };

  explicit HeldReceives(TaggedTransport& transport) : transport_(transport) {}
  HeldReceives(const HeldReceives&) = delete;
  HeldReceives& operator=(const HeldReceives&) = delete;
  ~HeldReceives() override { withdraw(); }

  [[nodiscard]] bool any() const { return count_ > 0; }
  [[nodiscard]] bool any_on(MPI_Comm communicator) const { return any() && has_one_on(communicator); }

  // The caller holds the lock for these two.
  void add(Entry& entry);
  void remove(Entry& entry) noexcept;

  /// As MPI_Iprobe, but it passes over messages that a held receive will match. With a `message` it is MPI_Improbe.
  bool probe(MPI_Comm communicator, int source, int tag, MPI_Status& status, MPI_Message* message);

  bool advance() noexcept override;

 private:
  [[nodiscard]] bool has_one_on(MPI_Comm communicator) const;
  [[nodiscard]] Entry* first_for(MPI_Comm communicator, const MPI_Status& message) const;
  bool match_one(Entry* receive, int source);

  TaggedTransport& transport_;
  Chain<Entry, &Entry::hook> entries_;  // in the order of their posting
  std::atomic<int> count_{0};
  bool is_paused_ = false;
};

}  // namespace mullion::detail
