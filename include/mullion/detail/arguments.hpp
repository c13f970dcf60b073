#pragma once

#include <mullion/buffer.hpp>
#include <mullion/detail/collective.hpp>
#include <mullion/op.hpp>
#include <mullion/team.hpp>

#include <cstddef>
#include <span>

// The type-erased core behind collectives.hpp.
namespace mullion::detail {

struct View {
  const void* data = nullptr;
  std::size_t count = 0;
  std::size_t element_size = 1;
  DType type = DType::byte;
  bool writable = true;
};

template <class T>
View view_of(std::span<T> elements) {
  return {elements.data(), elements.size(), sizeof(T), dtype_of<T>, !std::is_const_v<T>};
}

inline View view_of(const Buffer& buffer) {
  return {buffer.data(), buffer.size(), size_of(buffer.type()), buffer.type(), buffer.writable()};
}

/// A call as the program made it, not yet checked.
struct Arguments {
  View input{};
  View output{};
  Op op = Op::sum;
  int root = 0;
  bool in_place = false;
};

/// Compiled into the library for each collective.
template <Collective C>
void run_collective(const Team& team, const Arguments& arguments);

template <Collective C, class In, class Out>
void run(const Team& team, In& input, Out& output, int root = 0, Op op = Op::sum) {
  run_collective<C>(team, {view_of(elements_of(input)), view_of(elements_of(output)), op, root, false});
}

template <Collective C, class B>
void run(const Team& team, InPlace<B> data, int root = 0, Op op = Op::sum) {
  run_collective<C>(team, {view_of(data.elements), view_of(data.elements), op, root, true});
}

}  // namespace mullion::detail
