#pragma once

#include <mullion/buffer.hpp>
#include <mullion/count.hpp>

#include <concepts>
#include <cstddef>
#include <initializer_list>

namespace mullion::detail {

template <class W>
concept IntegerList =
    InputBuffer<const W> && std::integral<ElementOf<const W>> && !std::same_as<ElementOf<const W>, bool>;

/// What a list in braces is taken for, where it is the default of a template's parameter.
using Braces = std::initializer_list<Count>;

template <class W>
concept IntegersOrBraces = IntegerList<W> || std::same_as<W, Braces>;

/// Borrowed integers of any type.
class Integers {
 public:
  Integers() = default;

  template <IntegerList W>
  explicit Integers(const W& list)
      : data_(elements_of(list).data()),
        size_(elements_of(list).size()),
        read_([](const void* data, std::size_t i) { return Count{static_cast<const ElementOf<const W>*>(data)[i]}; }) {}

  explicit Integers(const Braces& list)
      : data_(list.begin()),
        size_(list.size()),
        read_([](const void* data, std::size_t i) { return static_cast<const Count*>(data)[i]; }) {}

  explicit operator bool() const { return read_ != nullptr; }
  [[nodiscard]] std::size_t size() const { return size_; }
  Count operator[](std::size_t i) const { return read_(data_, i); }

 private:
  const void* data_ = nullptr;
  std::size_t size_ = 0;
  Count (*read_)(const void*, std::size_t) = nullptr;
};

}  // namespace mullion::detail
