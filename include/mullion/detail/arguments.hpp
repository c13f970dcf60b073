#pragma once

#include <mullion/buffer.hpp>
#include <mullion/collective_kind.hpp>
#include <mullion/detail/operator.hpp>
#include <mullion/layout.hpp>
#include <mullion/op.hpp>
#include <mullion/plan.hpp>
#include <mullion/team.hpp>

#include <array>
#include <cstddef>
#include <span>

// The type-erased core behind the collectives.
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

/// A call's arguments besides its buffers.
struct Particulars {
  Operator op{};
  int root = 0;
  const Layout* input_layout = nullptr;
  const Layout* output_layout = nullptr;
};

/// A call as the program made it, not yet checked.
struct Arguments {
  View input{};
  View output{};
  const Particulars& particulars;  // a copy would load widely what was just stored narrowly, which stalls
  bool in_place = false;
};

/// The regions that a call's buffers are known to lie in. Either may be null.
using BufferRegions = std::array<RegionBase*, 2>;

/// Compiled into the library for each collective.
template <Collective C>
void run_collective(const Team& team, const Arguments& arguments);

/// Returns null unless it is nonblocking and still under way.
std::unique_ptr<Pending> start_collective(Collective collective, const Team& team, const Arguments& arguments,
                                          const BufferRegions& regions, Mode mode);

Plan plan_collective(Collective collective, const Team& team, const Arguments& arguments, const BufferRegions& regions);

/// In mullion::gpu.
void enqueue_collective(Collective collective, const Team& team, const Arguments& arguments, gpu::Stream stream);

template <Collective C, class How>
auto call([[maybe_unused]] How how, const Team& team, const Arguments& arguments,
          [[maybe_unused]] const BufferRegions& regions = {}) {
  if constexpr (std::same_as<How, Blocking>) {
    run_collective<C>(team, arguments);
  } else if constexpr (std::same_as<How, Persistent>) {
    return plan_collective(C, team, arguments, regions);
  } else if constexpr (std::same_as<How, gpu::OnStream>) {
    enqueue_collective(C, team, arguments, how.stream);
  } else {
    return outcome<How>(start_collective(C, team, arguments, regions, mode_of<How>));
  }
}

template <Collective C, class How, InputBuffer In, OutputBuffer Out>
auto call(How how, const Team& team, In& input, Out& output, const Particulars& particulars = {}) {
  return call<C>(how, team, {view_of(elements_of(input)), view_of(elements_of(output)), particulars, false},
                 {region_behind(input), region_behind(output)});
}

template <Collective C, class How, class B, Lifetime L>
auto call(How how, const Team& team, const InPlace<B, L>& data, const Particulars& particulars = {}) {
  return call<C>(how, team, {view_of(data.elements), view_of(data.elements), particulars, true},
                 {data.region, nullptr});
}

/// Buffers, deduced by forwarding references, that last as long as a call that completes in this way needs them.
template <class How, class... Buffers>
concept MayBorrow = CollectiveCompletion<How> &&(std::same_as<How, Blocking> || (Borrowable<Buffers> && ...));

template <class How, Lifetime L>
concept MayUse = CollectiveCompletion<How> &&(std::same_as<How, Blocking> || L == Lifetime::lasting);

}  // namespace mullion::detail
