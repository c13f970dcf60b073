#pragma once

#include <array>
#include <atomic>

#include "bindings/pmpi/handle_hash.hpp"

namespace mullion::detail {

/// Saves asking MPI for an attribute. The attribute's delete callback must call forget(), since MPI gives a freed
/// object's handle to the next. A slot that is in use stays as it is, so no thread reads one while another changes it.
template <class Handle, class Value, std::size_t Slots = 256>
class HandleShortcuts {
 public:
  /// Null if it has none.
  [[nodiscard]] Value* find(Handle handle) const {
    const Slot& slot = slots_[hash_of_handle(handle) % slots_.size()];
    const bool is_it = slot.handle.load(std::memory_order_acquire) == handle;  // pairs with the store in add()
    return is_it && handle != Handle{} ? slot.value.load(std::memory_order_relaxed) : nullptr;
  }

  void add(Handle handle, Value& value) {
    Slot& slot = slots_[hash_of_handle(handle) % slots_.size()];
    if (Value* none = nullptr; slot.value == nullptr && slot.value.compare_exchange_strong(none, &value))
      slot.handle.store(handle, std::memory_order_release);  // pairs with the load in find()
  }

  void forget(Handle handle) {
    Slot& slot = slots_[hash_of_handle(handle) % slots_.size()];
    if (slot.handle != handle) return;
    slot.handle = Handle{};
    slot.value = nullptr;
  }

 private:
  struct Slot {
    std::atomic<Handle> handle{};
    std::atomic<Value*> value{nullptr};
  };

  std::array<Slot, Slots> slots_{};
};

}  // namespace mullion::detail
