#include "test/differential/operation.hpp"

namespace differential {

void Operation::sends(Buffer& buffer, int block, Message message) {
  on_load([&buffer, block, message](int round) { buffer.fill(block, message.in_round(round)); });
}

void Operation::receives(Buffer& buffer, int block, Message message) {
  on_check([&buffer, block, message](int round) { buffer.expect(block, message.in_round(round)); });
}

void Operation::announce(std::string_view name) {
  const char* kind = is_blocking() ? "" : mode == Mode::nonblocking ? "nonblocking " : "persistent ";
  name_ = text(kind, name, notes_, " on ", comm.name);
  std::string line = text(name_, " as ", comm.rank, " of ", comm.size);
  for (const Buffer& buffer : buffers_) line += text("; ", buffer.name());
  trace::add(line);
  if (mode != Mode::persistent) begin();
}

void Operation::begin() {
  ++round_;
  is_active_ = true;
  for (const Action& load : loads_) load(round_);
}

void Operation::check() {
  if (!is_blocking()) trace::add(text("that completes the ", name_));
  for (const Action& action : checks_) action(round_);
  for (const Buffer& buffer : buffers_) buffer.expect_no_other_change();
}

void Operation::finish() {
  check();
  is_active_ = false;
}

void Operation::free_handles() {
  if (keeps_handles || (is_persistent_collective() && must_avoid(Fault::handles_of_persistent_freed))) return;
  trace::add(text("MPI_Type_free and MPI_Op_free of what was made for the ", name_));
  for (Buffer& buffer : buffers_) buffer.free_types();
  if (free_other_handles_) free_other_handles_();
}

}  // namespace differential
