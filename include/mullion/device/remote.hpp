#pragma once

#include <mullion/atomic.hpp>
#include <mullion/completion.hpp>
#include <mullion/detail/combine.hpp>
#include <mullion/device/detail/access.hpp>
#include <mullion/device/detail/patience.hpp>
#include <mullion/gpu/handles.hpp>

#include <array>

namespace mullion::device {

class Context;

/// One rank's part of a DeviceRegion, inside a kernel. An access outside the part, or to a part that is out of reach,
/// touches nothing, gives zeros, and breaks the team: the host gets the Error.
///
/// An operation is complete on return: what it wrote is visible at the target. With `nonblocking` it is complete, and
/// its buffer free again, after the same threads' Context::quiet().
template <Element T>
class Remote {
 public:
  /// The rank that owns the part.
  [[nodiscard]] __device__ int rank() const { return rank_; }

  /// Elements in the part.
  [[nodiscard]] __device__ std::size_t size() const { return part_.bytes / sizeof(T); }

  /// The part's first element, for plain loads and stores. Null only if it is out of reach.
  [[nodiscard]] __device__ T* direct() const { return reinterpret_cast<T*>(part_.address); }

  /// Writes one element.
  __device__ void put(std::size_t offset, const T& value) const {
    put(offset, value, Nonblocking{});
    Crew{Scope::thread}.complete();
  }
  __device__ void put(std::size_t offset, const T& value, Nonblocking /*how*/) const {
    if (!allows(offset, 1)) return;
    auto* to = reinterpret_cast<Word*>(direct() + offset);
    for (const Word word : std::bit_cast<Words>(value)) detail::kernel::store_fresh(to++, word);
  }

  /// Writes `count` elements. Their values may have been written by any of the scope's threads.
  __device__ void put(std::size_t offset, const T* values, std::size_t count, Scope scope = Scope::thread) const {
    put(offset, values, count, scope, Nonblocking{});
    Crew{scope}.complete();
  }
  __device__ void put(std::size_t offset, const T* values, std::size_t count, Scope scope, Nonblocking /*how*/) const {
    Crew{scope}.meet();
    if (allows(offset, count))
      detail::kernel::copy<Way::put>(direct() + offset, values, count * sizeof(T), Crew{scope});
  }

  /// Writes `count` elements, and then once sets or adds to a flag on the same rank. Whoever sees the flag sees them.
  __device__ void put_signal(std::size_t offset, const T* values, std::size_t count, const Remote<std::uint64_t>& flags,
                             std::size_t index, Signal signal, std::uint64_t amount,
                             Scope scope = Scope::thread) const {
    if (!allows(offset, count) || !flags.allows(index, 1)) return;
    if (flags.rank_ != rank_)
      return void(refuse({Kind::flags_elsewhere, rank_, static_cast<std::uint64_t>(flags.rank_)}));
    put(offset, values, count, scope);
    if (Crew{scope}.member() != 0) return;
    signal == Signal::set ? flags.store(index, amount) : flags.apply(index, Op::Constant<Op::Kind::sum>{}, amount);
  }

  /// Reads one element.
  [[nodiscard]] __device__ T get(std::size_t offset) const {
    Words words{};
    if (!allows(offset, 1)) return std::bit_cast<T>(words);
    const auto* from = reinterpret_cast<const Word*>(direct() + offset);
    for (Word& word : words) word = detail::kernel::load_fresh(from++);
    return std::bit_cast<T>(words);
  }

  /// Reads `count` elements, for all of the scope's threads.
  __device__ void get(std::size_t offset, T* values, std::size_t count, Scope scope = Scope::thread) const {
    get(offset, values, count, scope, Nonblocking{});
    Crew{scope}.meet();
  }
  __device__ void get(std::size_t offset, T* values, std::size_t count, Scope scope, Nonblocking /*how*/) const {
    Crew{scope}.meet();
    if (allows(offset, count))
      detail::kernel::copy<Way::get>(values, direct() + offset, count * sizeof(T), Crew{scope});
  }

  // Atomics, by one thread. They are atomic with those of all GPUs, and keep their order with its other operations.

  /// Reads.
  [[nodiscard]] __device__ T load(std::size_t index) const requires Atomic<T> {
    return atomically(index, [&](T* /*element*/) { return get(index); });
  }

  /// Writes.
  __device__ void store(std::size_t index, T value) const requires Atomic<T> {
    atomically(index, [&](T* /*element*/) {
      put(index, value, Nonblocking{});
      return value;
    });
  }

  /// Writes, and gives what was there.
  [[nodiscard]] __device__ T exchange(std::size_t index, T value) const requires Atomic<T> {
    return update(index, [value](T /*element*/) { return value; });
  }

  /// Writes `desired` if the element has the bits of `expected`.
  [[nodiscard]] __device__ Exchanged<T> compare_exchange(std::size_t index, T expected,
                                                         T desired) const requires Atomic<T> {
    const auto is_expected = [expected](T element) {
      return std::bit_cast<Word>(element) == std::bit_cast<Word>(expected);
    };
    if (!allows(index, 1)) return {};
    const T seen = update(index, [&](T element) { return is_expected(element) ? desired : element; });
    return {is_expected(seen), seen};
  }

  /// Replaces the element by `element op value`.
  template <AtomicOperatorFor<T> O>
  __device__ void apply(std::size_t index, O op, T value) const {
    static_cast<void>(fetch(index, op, value));
  }

  /// The same, and gives what was there. `op` is one of Op's constants.
  template <AtomicOperatorFor<T> O>
  [[nodiscard]] __device__ T fetch(std::size_t index, O /*op*/, T value) const {
    if constexpr (std::same_as<O, Op::Subtract>) {
      const T negative = detail::combine<Op::Kind::prod>(value, static_cast<T>(-1));
      return fetch(index, Op::Constant<Op::Kind::sum>{}, negative);
    } else if constexpr (O::kind == Op::Kind::sum && std::integral<T> && sizeof(T) >= 4) {
      return atomically(index, [value](T* element) {
        return static_cast<T>(
            detail::kernel::fetch_and_add(reinterpret_cast<Word*>(element), static_cast<Word>(value)));
      });
    } else {
      return update(index, [value](T element) { return detail::combine<O::kind>(element, value); });
    }
  }

 private:
  friend class Context;
  template <Element U>
  friend class Remote;

  using Crew = detail::kernel::Crew;
  using Way = detail::kernel::Way;
  using Kind = detail::Fault::Kind;
  using Word = detail::kernel::WordOf<sizeof(T)>;
  using Words = std::array<Word, sizeof(T) / sizeof(Word)>;  // NOLINT(bugprone-sizeof-expression)

  __device__ Remote(const detail::Vigil& vigil, detail::DevicePart part, int rank)
      : vigil_(vigil), part_(part), rank_(rank) {}

  __device__ bool refuse(const detail::Fault& fault) const { return detail::kernel::raise_alarm(vigil_, fault); }

  [[nodiscard]] __device__ bool allows(std::size_t offset, std::size_t count) const {
    if (part_.address == nullptr) return refuse({Kind::out_of_reach, rank_});
    return (offset <= size() && count <= size() - offset) || refuse({Kind::out_of_range, rank_, offset, size(), count});
  }

  template <class Action>
  __device__ T atomically(std::size_t index, Action action) const {
    if (!allows(index, 1)) return T{};
    __threadfence_system();  // Both pair with those of the thread that sees this, or whose write this sees.
    const T seen = action(direct() + index);
    __threadfence_system();
    return seen;
  }

  template <class Function>
  __device__ T update(std::size_t index, Function function) const {
    return atomically(index, [&](T* element) { return detail::kernel::update(element, function); });
  }

  detail::Vigil vigil_;
  detail::DevicePart part_;
  int rank_;
};

}  // namespace mullion::device
