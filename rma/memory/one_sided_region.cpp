#include "rma/memory/region_state.hpp"

namespace mullion::detail {
namespace {

// One hold on a range: its owner's, or that of a key that was opened.
class OneSidedState final : public RegionState {
 public:
  OneSidedState(const Team& owner, Count count, ElementLayout element, Pages pages)
      : RegionState(owner, RegionKind::one_sided),
        holder_(Holder::owner),
        range_(team->one_sided_heap.allocate(count, element, pages, *this)) {
    try {
      find_range();
    } catch (...) {
      team->one_sided_heap.release(range_, holder_, *this);
      throw;
    }
  }
  OneSidedState(const Team& visitor, const HeapRange& range)
      : RegionState(visitor, RegionKind::one_sided), holder_(Holder::visitor), range_(range) {
    find_range();
    team->one_sided_heap.hold(range_, *this);
  }
  OneSidedState(const OneSidedState&) = delete;
  OneSidedState& operator=(const OneSidedState&) = delete;
  ~OneSidedState() {  // NOLINT(bugprone-exception-escape): as settle()
    settle();
    if (!team->is_forked()) team->one_sided_heap.release(range_, holder_, *this);
  }

  [[nodiscard]] const HeapRange& range() const { return range_; }

 private:
  // Serial numbers and symmetric regions' numbers stay below 2^40.
  void find_range() {
    const std::uint64_t number = (at(range_.chunk.rank) + 1) << 40U | range_.serial;
    place(number, range_.chunk.rank, {team->one_sided_heap.whole_part_of(range_)});
  }

  Holder holder_;
  HeapRange range_;
};

}  // namespace

RegionView allocate_one_sided(const Team& team, Count count, ElementLayout element, Pages pages) {
  return {guarded(team, [&] { return std::make_shared<OneSidedState>(team, count, element, pages); })};
}

RegionKey key_of(const RegionView& view, DType type, std::size_t element_size) {
  const auto& region = static_cast<const OneSidedState&>(RegionState::of(view.region.get(), "key"));
  return Key{region.range(), view.begin, view.end, element_size, static_cast<std::uint64_t>(type)}.seal(
      region.context().id());
}

Part open_key(const Team& team, const RegionKey& sealed, DType type, ElementLayout element) {
  TeamContext& context = TeamAccess::state_of(team).context;
  if (context.monitor.is_broken()) context.monitor.check();
  const std::optional<Key> key = Key::unseal(sealed, context.id());
  if (!key) {
    fail(ErrorCode::invalid_argument, "Remote on rank ", context.rank(), ": the key is ",
         sealed == RegionKey{} ? "empty" : "garbled, or was made on another team");
  }
  const auto held = static_cast<DType>(key->type);
  if (held != type || key->element_size != element.size) {
    fail(ErrorCode::invalid_argument, "Remote on rank ", context.rank(), ": the key is for ",
         describe_elements(held, key->element_size), ", not ", describe_elements(type, element.size),
         "; take the key of as<U>()");
  }
  const RegionView view{guarded(team, [&] { return std::make_shared<OneSidedState>(team, key->range); }), key->begin,
                        key->end};
  check_layout("Remote", view, element, key->range.chunk.rank);
  return part_of(view, key->range.chunk.rank, element.size);
}

}  // namespace mullion::detail
