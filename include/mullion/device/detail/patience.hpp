#pragma once

#include <mullion/detail/alarm.hpp>
#include <mullion/device/detail/platform.hpp>

namespace mullion::detail::kernel {

/// Whether a kernel of this team has failed on this GPU, so that its results must go no further.
__device__ __forceinline__ bool has_failed(const Vigil& vigil) { return load_fresh(vigil.failed) != 0; }

/// Breaks the team. Returns false, for the caller to pass on.
__device__ __forceinline__ bool raise_alarm(const Vigil& vigil, const Fault& fault) {
  if (compare_and_swap(vigil.failed, 0U, 1U) != 0) return false;
  vigil.alarm->fault = fault;
  vigil.alarm->call = vigil.call;
  __threadfence_system();  // pairs with the host's acquire of `raised`
  store_fresh(&vigil.alarm->raised, 1U);
  store_fresh(&vigil.alarm->stop, 1U);
  return false;
}

/// One thread's wait. It looks at the clock and the host only now and then, since that crosses the bus.
class Patience {
 public:
  __device__ __forceinline__ explicit Patience(const Vigil& vigil) : vigil_(vigil) {}
  Patience(const Patience&) = delete;
  Patience& operator=(const Patience&) = delete;
  __device__ __forceinline__ ~Patience() {
    if (has_told_host_) store_fresh(&vigil_.alarm->awaited, Alarm::nobody);
  }

  /// One turn, after a look that found nothing. False if the wait must end. `peer` may be Alarm::anybody.
  __device__ __forceinline__ bool goes_on(int peer) {
    rest();
    if (++spins_ % spins_per_look != 0) return true;
    if (load_fresh(&vigil_.alarm->stop) != 0) {
      store_fresh(vigil_.failed, 1U);
      return false;
    }
    const std::uint64_t now = ticks();
    if (start_ == 0) start_ = now;
    if (vigil_.timeout != 0 && now - start_ > vigil_.timeout) return raise_alarm(vigil_, {Fault::Kind::timeout, peer});
    if (now - start_ > vigil_.long_wait) {
      store_fresh(&vigil_.alarm->awaited, peer);
      has_told_host_ = true;
    }
    return true;
  }

 private:
  const Vigil& vigil_;
  unsigned spins_ = 0;
  std::uint64_t start_ = 0;
  bool has_told_host_ = false;
};

/// The one spin. False if the team is broken.
template <class Ready>
__device__ __forceinline__ bool spin_until(const Vigil& vigil, int peer, Ready ready) {
  Patience patience{vigil};
  while (!ready()) {
    if (!patience.goes_on(peer)) return false;
  }
  return true;
}

}  // namespace mullion::detail::kernel
