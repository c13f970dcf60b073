#pragma once

#include <mpi.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>

#include "lib/mpi_function.hpp"
#include "lib/trace.hpp"

namespace mullion::detail {

/// That the drop-in took a call, or why it did not.
enum class Verdict : std::uint8_t {
  handled,
  off,
  skipped,
  foreign_gpu,
  intercommunicator,
  beyond_the_world,
  unseen,
  refused,
  no_kernel,
  large_element,
  deferred_operator,
  deferred_by_mpi,
  no_thread,
  one_rank,
  tuned,
  across_nodes,
  gpu_aware_mpi,
  mpis_request,
  gpu_messages,
  no_ring,
  fell_back,
  other_node,
  window_across_nodes,
  window_memory,
  no_room
};
inline constexpr std::size_t verdict_count = static_cast<std::size_t>(Verdict::no_room) + 1;

struct Outcome {
  Verdict verdict;
  std::size_t bytes = 0;  ///< in the larger of this rank's buffers, if it was handled
};

struct TeamContext;
namespace reporting {
class Profile;
}

/// What MULLION_REPORT prints, and what a trace shows of the program's MPI calls.
class Report {
 public:
  using Clock = std::chrono::steady_clock;

  /// Has MPI_Finalize put the ranks' figures together. Called before the first team is made, so that this comes after
  /// the teams have ended: a rank that waits for a call which another never makes must still learn of it.
  void hook_finalize();

  /// Collective over MPI_COMM_WORLD, whose team this is. The program's time counts from here.
  void start(const TeamContext& world);

  [[nodiscard]] bool is_kept() const { return is_kept_; }
  [[nodiscard]] bool counts_all_calls() const { return profile_ != nullptr; }

  /// What a call was given.
  struct Call {
    CollectiveFunction function;
    MPI_Comm communicator;
    MPI_Op op;              ///< of a reduction, like the next
    MPI_Datatype datatype;  ///< Either may be one that MPI refuses.
  };

  /// For a call that returns now.
  void count(const Call& call, Outcome outcome, Clock::time_point start);
  void count(MessageFunction function, Outcome outcome, Clock::time_point start);
  void count(WindowFunction function, Outcome outcome, Clock::time_point start);

  /// The program's time ends here. Rank 0 prints lines for each function that it has called.
  void stop();

 private:
  struct Tally {
    void add(Outcome outcome, std::chrono::nanoseconds length);

    std::atomic<std::uint64_t> calls{0};
    std::atomic<std::uint64_t> bytes{0};
    std::atomic<std::int64_t> nanoseconds{0};
  };

  using Tallies = std::array<Tally, verdict_count>;

  static std::string lines_for(std::string_view function, const Tallies& tallies);
  static int conclude(MPI_Comm communicator, int key, void* value, void* extra);
  void print() const;

  bool is_kept_ = false;
  bool is_printed_ = false;
  Trace* trace_ = nullptr;
  std::shared_ptr<reporting::Profile> profile_;  // null unless a report was asked for
  std::array<Tallies, function_count> tallies_{};
  std::array<Tallies, message_function_names.size() + window_function_names.size()> other_tallies_{};
};

}  // namespace mullion::detail
