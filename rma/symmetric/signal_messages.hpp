#pragma once

#include <mullion/shared_region.hpp>

#include <map>
#include <mutex>
#include <vector>

#include "rma/team/team_state.hpp"

namespace mullion::detail {

/// A put with a signal, as one message that the target carries out when it next waits or polls. Through MPI's windows
/// it would take three trips, since the data must be complete before the flag is sent. Any thread may call it.
///
/// The target may be blocked in MPI, where it serves windows but reads no message of ours. So the origin keeps each
/// message until complete(), which takes back those that are still unread and carries them out through the windows.
/// One word for each origin, at the target, decides who carries out message n: the target swaps 2n - 2 for 2n - 1, and
/// sets 2n when it has finished. The origin takes all that are left by swapping an even number for twice its count.
class SignalMessages final : public PendingWork {
 public:
  static constexpr std::size_t longest_put = MpiLink::most_enclosed - 64;

  struct Put {
    RegionView data;  ///< from its first byte on, like the next; empty if there are no bytes
    RegionView flag;
    std::span<const std::byte> bytes;
    Signal signal;
    std::uint64_t value;

    /// Complete on return.
    void through_windows(int rank) const;
  };

  /// Collective.
  explicit SignalMessages(const Team& team);
  SignalMessages(const SignalMessages&) = delete;
  SignalMessages& operator=(const SignalMessages&) = delete;
  ~SignalMessages() override { withdraw(); }

  /// Copies the bytes.
  void send(const Put& put, int rank);

  /// Returns once those for `rank`, which may be any_rank, have taken effect.
  void complete(int rank);

  /// Collective, and the last.
  void close();

  bool advance() noexcept override;

 private:
  using Message = std::vector<std::byte>;

  void complete_one(int rank, const std::vector<Message>& messages);
  void receive(std::span<const std::byte> message) const;
  [[nodiscard]] Put put_in(std::span<const std::byte> message) const;

  TeamState& team_;
  SharedRegion<std::uint32_t> turns_;
  Message inbox_;

  std::mutex mutex_;                   // for all below
  std::vector<std::uint32_t> counts_;  // by target
  std::map<int, std::vector<Message>> kept_;
  std::size_t kept_bytes_ = 0;
  SendQueue sends_;
};

}  // namespace mullion::detail
