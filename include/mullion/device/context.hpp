#pragma once

#include <mullion/detail/atomic.hpp>
#include <mullion/device/remote.hpp>

namespace mullion::device {

/// A thread's way to a team, made in a kernel. It costs nothing, so each thread makes its own. Destroying it completes
/// the thread's nonblocking operations. A wait is false if the team is broken, or the timeout setting has broken it:
/// the kernel should then end, and the host gets the Error.
class Context {
 public:
  /// Not collective. `team` is what gpu::connect() gave the host.
  __device__ explicit Context(const gpu::TeamHandle& team) : team_(team.inside) {}
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  __device__ ~Context() { quiet(); }

  /// As Team's.
  [[nodiscard]] __device__ int rank() const { return team_.rank; }
  [[nodiscard]] __device__ int size() const { return team_.size; }

  /// The part of `rank` in one of the team's regions.
  template <Element T>
  [[nodiscard]] __device__ Remote<T> on(gpu::RegionHandle<T> region, int rank) const {
    return {team_.vigil,
            has_region(region.inside.owner) && has_rank(rank) ? region.inside.parts[rank] : detail::DevicePart{}, rank};
  }

  /// The same from the element on that has the same index as `local` has in this rank's part. An address outside that
  /// part breaks the team.
  template <Element T>
  [[nodiscard]] __device__ Remote<T> on(gpu::RegionHandle<T> region, int rank,
                                        const std::type_identity_t<T>* local) const {
    const Remote<T> own = on(region, this->rank());
    const std::size_t offset = reinterpret_cast<std::uintptr_t>(local) - reinterpret_cast<std::uintptr_t>(own.direct());
    const detail::DevicePart whole = own.allows(offset / sizeof(T), 1) ? on(region, rank).part_ : detail::DevicePart{};
    if (whole.address == nullptr) return {team_.vigil, {}, rank};
    const std::size_t skipped = offset < whole.bytes ? offset : whole.bytes;
    return {team_.vigil, {whole.address + skipped, whole.bytes - skipped}, rank};
  }

  /// Has this thread's earlier operations on each rank, or on `rank`, complete before its later ones there begin.
  __device__ void fence() const { __threadfence_system(); }
  __device__ void fence(int rank) const {
    if (has_rank(rank)) fence();
  }

  /// Completes the nonblocking operations of the scope's threads.
  __device__ void quiet(Scope scope = Scope::thread) const { Crew{scope}.complete(); }

  /// Waits until `element compare value`, for an element of this rank's part. Whatever a rank completed before it
  /// updated the element is then visible to the scope's threads.
  template <Atomic T>
  [[nodiscard]] __device__ bool wait_until(gpu::RegionHandle<T> region, std::size_t index, Compare compare,
                                           std::type_identity_t<T> value, Scope scope = Scope::thread) const {
    const Remote<T> own = on(region, rank());
    const auto holds = [&] { return detail::satisfies(own.get(index), compare, value); };
    return end_wait(
        Crew{scope}.member() != 0 ||
            (own.allows(index, 1) && detail::kernel::spin_until(team_.vigil, detail::Alarm::anybody, holds)),
        scope);
  }

  /// Collective: one thread, wave or block of each rank calls it at a time. Returns once all ranks have, with the
  /// operations of all those threads complete. The team must lie within one node.
  [[nodiscard]] __device__ bool barrier(Scope scope = Scope::block) const {
    quiet(scope);
    return end_wait(Crew{scope}.member() != 0 || meet_all_ranks(), scope);
  }

 private:
  using Crew = detail::kernel::Crew;

  [[nodiscard]] __device__ bool has_rank(int rank) const {
    return (rank >= 0 && rank < size()) ||
           detail::kernel::raise_alarm(
               team_.vigil, {detail::Fault::Kind::no_such_rank, rank, 0, static_cast<std::uint64_t>(size())});
  }

  [[nodiscard]] __device__ bool has_region(const detail::Alarm* owner) const {
    return owner == team_.vigil.alarm ||
           detail::kernel::raise_alarm(team_.vigil, {detail::Fault::Kind::foreign_region});
  }

  __device__ bool end_wait(bool has_ended_well, Scope scope) const {
    __threadfence_system();  // pairs with the fence before the write that was awaited
    Crew{scope}.meet();
    return !Crew{scope}.any(!has_ended_well);
  }

  [[nodiscard]] __device__ bool meet_all_ranks() const {
    if (detail::kernel::has_failed(team_.vigil)) return false;
    const gpu::RegionHandle<std::uint64_t> words{{team_.barrier, team_.vigil.alarm}};
    const Remote<std::uint64_t> own = on(words, rank());
    const std::uint64_t number = own.get(own.size() - 1) + 1;
    own.put(own.size() - 1, number);
    for (int peer = 0; peer < size(); ++peer) {
      if (!on(words, peer).allows(0, 1)) return false;
      on(words, peer).put(static_cast<std::size_t>(rank()), number, Nonblocking{});
    }
    for (int peer = 0; peer < size(); ++peer) {
      const auto has_come = [&] { return own.get(static_cast<std::size_t>(peer)) >= number; };
      if (!detail::kernel::spin_until(team_.vigil, peer, has_come)) return false;
    }
    return true;
  }

  detail::TeamOnDevice team_;
};

}  // namespace mullion::device
