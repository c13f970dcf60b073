#include "rma/messages/loan.hpp"

#include <utility>

namespace mullion::detail {

std::unique_ptr<Loan> Loan::offer(const TeamContext& context, int peer, std::span<std::byte> bytes,
                                  std::uint64_t label) {
  if (bytes.size() <= most_sent_ahead || peer == context.rank() || !context.shape.same_node(peer, context.rank()))
    return nullptr;
  auto loan = std::make_unique<Loan>(context, peer, bytes);
  const std::optional<Device> device = loan->usable_device();
  const std::optional<ExportedBuffer> buffer = device ? device_runtime()->export_buffer(*device, bytes) : std::nullopt;
  if (!buffer) return nullptr;
  loan->send(Tag::message, {}, label | mark);
  loan->send(Tag::message, bytes_in(*buffer));
  loan->await(Awaited::answer, Tag::loan, writable_bytes_in(loan->is_copied_));
  return loan;
}

std::unique_ptr<Loan> Loan::consider(const TeamContext& context, int peer, std::span<std::byte> bytes) {
  auto loan = std::make_unique<Loan>(context, peer, bytes);
  loan->await(Awaited::buffer, Tag::message, writable_bytes_in(loan->buffer_));
  return loan;
}

Loan::Outcome Loan::advance() {
  while (awaited_ != Awaited::nothing && receive_.test()) {
    const Awaited arrived = std::exchange(awaited_, Awaited::nothing);
    if (arrived == Awaited::answer && is_copied_) send(Tag::message, {});
    if (arrived != Awaited::buffer) continue;
    is_copied_ = copy();
    send(Tag::loan, bytes_in(is_copied_));
    if (is_copied_) await(Awaited::confirmation, Tag::message, {});
  }
  if (awaited_ != Awaited::nothing || !sent_.empty()) return Outcome::open;
  return is_copied_ ? Outcome::copied : Outcome::declined;
}

std::optional<Device> Loan::usable_device() const {
  const std::optional<Device> device = device_of(bytes_.data());
  const bool is_usable = device && device_runtime()->makes_single_passes(context_.settings.gpu_single_pass) &&
                         device_runtime()->may_use_peers(*device);
  return is_usable ? device : std::nullopt;
}

bool Loan::copy() const {
  const std::optional<Device> device = usable_device();
  const PooledMemory source = device ? device_runtime()->map_buffer(*device, buffer_) : nullptr;
  if (!device || !source) return false;
  device_runtime()->start_copy(*device, bytes_.data(), source.get(), bytes_.size());
  device_runtime()->finish_copies(*device);
  return true;
}

void Loan::send(Tag tag, std::span<const std::byte> bytes, std::uint64_t label) {
  sent_.send(context_.endpoint, peer_, tag, {bytes, SendMode::buffered, label});
}

void Loan::await(Awaited what, Tag tag, std::span<std::byte> into) {
  receive_ = context_.endpoint.receive(peer_, tag, into);
  awaited_ = what;
}

}  // namespace mullion::detail
