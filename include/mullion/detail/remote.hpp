#pragma once

#include <mullion/completion.hpp>
#include <mullion/detail/atomic.hpp>
#include <mullion/detail/integers.hpp>
#include <mullion/detail/region.hpp>
#include <mullion/section.hpp>

#include <vector>

// The type-erased core behind remote.hpp, and what turns its arguments into that core's.
namespace mullion::detail {

template <class W>
concept Offset = std::integral<W> || std::same_as<W, Count>;

/// Where a put or get goes.
template <class W>
concept OffsetOrSection = Offset<W> || std::same_as<W, Section>;

/// Where an atomic goes.
template <class W>
concept OffsetOrList = Offset<W> || IntegerList<W>;

template <class B, class T>
concept BufferOf = InputBuffer<B> && std::same_as<ElementOf<B>, T>;

template <class B, class How>
concept LentFor = Completion<How> &&(std::same_as<How, Blocking> || Borrowable<B>);

/// The local side of a put.
template <class B, class T, class How>
concept SourceOf = LentFor<B, How> &&(BufferOf<B, T> || std::same_as<std::remove_cvref_t<B>, BufferSection<T>> ||
                                      std::same_as<std::remove_cvref_t<B>, BufferSection<const T>>);

/// Where the results of an atomic go.
template <class B, class T, class How>
concept ResultsOf = LentFor<B, How> && BufferOf<B, T> && OutputBuffer<B>;

/// The local side of a get.
template <class B, class T, class How>
concept DestinationOf = ResultsOf<B, T, How> ||
    (Completion<How>&& std::same_as<std::remove_cvref_t<B>, BufferSection<T>>);

template <class V>
concept Number = std::is_arithmetic_v<std::remove_cvref_t<V>>;

/// The operand of an atomic: a buffer, or a number that needs no rounding to an integer.
template <class V, class T, class How>
concept OperandOf = Atomic<T> && LentFor<V, How> &&
    (BufferOf<V, T> || (Number<V> && (std::floating_point<T> || std::integral<std::remove_cvref_t<V>>)));

/// Stands for an operand that an atomic does not have.
inline constexpr int no_operand = 0;

/// Elements of this process.
template <class Byte>
struct Local {
  enum class Kind : std::uint8_t { none, value, buffer };  // a value is copied, and a buffer borrowed

  Kind kind = Kind::none;
  Byte* data = nullptr;
  std::size_t count = 0;
  const Section* section = nullptr;  ///< of the `count` elements, if not all
  RegionBase* region = nullptr;      ///< which must live as long as they are borrowed
};
using LocalInput = Local<const std::byte>;
using LocalOutput = Local<std::byte>;

template <class T>
LocalInput value_source(const T& value) {
  return {LocalInput::Kind::value, reinterpret_cast<const std::byte*>(&value), 1};
}

template <class Byte, class B>
Local<Byte> local_of(B& buffer) {
  if constexpr (InputBuffer<B>) {
    const auto elements = elements_of(buffer);
    return {Local<Byte>::Kind::buffer, reinterpret_cast<Byte*>(elements.data()), elements.size(), nullptr,
            region_behind(buffer)};
  } else {
    return {Local<Byte>::Kind::buffer, reinterpret_cast<Byte*>(buffer.buffer.data()), buffer.buffer.size(),
            &buffer.section, buffer.region.get()};
  }
}

/// Elements of a part: from an offset on, a section, or a list.
struct Where {
  Where(Offset auto first) : offset(first) {}
  Where(const Section& elements) : section(&elements) {}
  Where(const IntegerList auto& offsets) : list(offsets) {}

  Count offset = 0;
  const Section* section = nullptr;
  Integers list;
};

/// An atomic operation on each of some elements.
struct Update {
  AtomicOp op;
  DType type;
  Where where;
  LocalInput operands;
  LocalInput expected;
  LocalOutput results;  ///< of Exchanged<T> for compare_exchange, and otherwise of T

  /// How many elements it updates, if its buffers agree.
  [[nodiscard]] std::size_t size() const;
};

struct FlagUpdate {
  const Part& part;
  Count index;
  Signal signal;
  std::uint64_t value;
};

/// Whether `flags`, which are not empty, lie on the same rank of the same team as `data`.
inline bool may_signal(const Part& flags, const Part& data) {
  return flags.rank == data.rank && data.region != nullptr && flags.region->team == data.region->team;
}

void check_range(std::string_view what, const Part& part, const Section& section);

// Each returns null unless it is nonblocking and still under way.
std::unique_ptr<Pending> put(const Part& part, const Where& where, const LocalInput& values, Mode mode);
std::unique_ptr<Pending> put_signal(const Part& part, const Where& where, const LocalInput& values,
                                    const FlagUpdate& flag, Mode mode);
std::unique_ptr<Pending> get(const Part& part, const Where& where, const LocalOutput& values, Mode mode);
std::unique_ptr<Pending> update(const Part& part, const Update& update, Mode mode);

/// Whether writing `source` to this rank's part of `view` in that way may change it.
bool changes_own_source(const RegionView& view, const Where& where, const LocalInput& source, std::size_t element_size,
                        AtomicOp op);

/// One request for all of these.
std::unique_ptr<Pending> join(std::vector<Request> requests);

/// Copies between ranges that may overlap: a buffer may be a piece of the very region that it is put into.
void move_bytes(void* to, const void* from, std::size_t bytes);

}  // namespace mullion::detail
