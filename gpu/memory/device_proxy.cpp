#include "gpu/memory/device_proxy.hpp"

#include "gpu/runtime/runtime.hpp"
#include "gpu/team/tags.hpp"
#include "rma/mpi/awareness.hpp"
#include "rma/watch/wait.hpp"

namespace mullion::detail {
namespace {

constexpr std::size_t longest_piece = std::size_t{256} << 10U;
constexpr std::size_t pieces_in_flight = 4;

}  // namespace

void DeviceProxy::put(Position to, std::span<const std::byte> bytes) {
  carry(Way::put, to, const_cast<std::byte*>(bytes.data()), bytes.size());  // which it only reads
}

void DeviceProxy::get(Position from, std::span<std::byte> bytes) { carry(Way::get, from, bytes.data(), bytes.size()); }

// MPI never has the program's buffer, so a failed wait can leave the pieces to it.
void DeviceProxy::carry(Way way, Position spot, std::byte* buffer, std::size_t bytes) {
  const std::lock_guard lock{asking_};
  Monitor& monitor = context_.monitor;
  if (monitor.is_broken()) monitor.check();
  try {
    for (std::size_t started = 0, done = 0; done < bytes; asked_.pop_front()) {
      for (; started < bytes && asked_.size() < pieces_in_flight; started += longest_piece) {
        ask(spot.rank,
            {context_.rank(), way, spot.region, spot.offset + started, std::min(longest_piece, bytes - started)},
            buffer + started);
      }
      Piece& oldest = asked_.front();
      wait_until(monitor, spot.rank, [&] { return oldest.receive.test() && oldest.is_sent(); });
      if (way == Way::get) gpu_runtime().copy(device_, buffer + done, {oldest.room.get(), oldest.order.bytes});
      done += oldest.order.bytes;
    }
  } catch (...) {
    throw monitor.break_off_later_calls();
  }
}

void DeviceProxy::ask(int peer, const Order& order, const std::byte* buffer) {
  const bool stays_on_device = mpi_takes_device_memory(context_.settings) && device_of(buffer);
  Piece& piece = asked_.emplace_back(Piece{order, stays_on_device ? gpu_runtime().take_on(device_, order.bytes)
                                                                  : gpu_runtime().take_pinned(device_, order.bytes)});
  const std::span room{piece.room.get(), order.bytes};
  piece.receive = context_.endpoint.receive(peer, answer_tag, order.way == Way::get ? room : room.first(0));
  piece.sends[0] = context_.endpoint.send(peer, request_tag, {bytes_in(piece.order)});
  if (order.way == Way::get) return;
  gpu_runtime().copy(device_, room.data(), {buffer, order.bytes});
  piece.sends[1] = context_.endpoint.send(peer, put_data_tag, {room, SendMode::direct});
}

bool DeviceProxy::advance() noexcept {
  const std::lock_guard lock{serving_};
  try {
    for (Order order; context_.endpoint.try_receive(request_tag, writable_bytes_in(order));) accept(order);
    for (; answered_ < accepted_.size() && accepted_[answered_].receive.test(); ++answered_)
      answer(accepted_[answered_]);
    for (; answered_ > 0 && accepted_.front().is_sent(); --answered_) accepted_.pop_front();
    return true;
  } catch (...) {
    context_.monitor.break_off_later_calls();
    return false;
  }
}

void DeviceProxy::accept(const Order& order) {
  const bool is_direct = mpi_takes_device_memory(context_.settings);
  Piece& piece =
      accepted_.emplace_back(Piece{order, is_direct ? nullptr : gpu_runtime().take_pinned(device_, order.bytes)});
  if (order.way == Way::get) return;
  piece.receive = context_.endpoint.receive(order.origin, put_data_tag,
                                            is_direct ? target_of(order) : std::span{piece.room.get(), order.bytes});
}

void DeviceProxy::answer(Piece& piece) {
  const Order& order = piece.order;
  const std::span<std::byte> target = target_of(order);
  const std::span<std::byte> carried = piece.room ? std::span{piece.room.get(), order.bytes} : target;
  if (piece.room && order.way == Way::put) gpu_runtime().copy(device_, target.data(), carried);
  if (piece.room && order.way == Way::get) gpu_runtime().copy(device_, carried.data(), target);
  piece.sends[0] = context_.endpoint.send(order.origin, answer_tag,
                                          {order.way == Way::get ? carried : carried.first(0), SendMode::direct});
}

std::span<std::byte> DeviceProxy::target_of(const Order& order) const {
  return {find_region_(order.region) + order.offset, order.bytes};
}

void DeviceProxy::close() noexcept {
  withdraw();
  for (auto* const pieces : {&asked_, &accepted_}) {
    for (Piece& piece : *pieces) piece.receive.cancel();
  }
}

bool DeviceProxy::sends_finished() {
  return std::ranges::all_of(asked_, &Piece::is_sent) && std::ranges::all_of(accepted_, &Piece::is_sent);
}

}  // namespace mullion::detail
