#pragma once

#include <mullion/device/detail/protocols.hpp>

#include <bit>

// The one step that all work on FIFOs is made of: it combines any number of messages and buffers, in registers, and
// delivers the result to any number of buffers and peers.
namespace mullion::detail::kernel {

/// A peer, or else a buffer.
struct End {
  int peer = -1;
  std::byte* buffer = nullptr;
  Form form = Form::element;  ///< of the buffer
};

/// What a step's ends have in common.
struct Terms {
  std::size_t bytes = 0;  ///< of the elements
  GpuProtocol protocol = GpuProtocol::simple;
  FifoLane lane = FifoLane::first;
  bool continues = false;
  std::uint32_t stamp = 0;
};

__device__ __forceinline__ FifoHeader next_header(const Fifo& fifo) {
  return std::bit_cast<FifoHeader>(load_fresh(&fifo.own->headers[(fifo.received + 1) % fifo_slots]));
}
__device__ __forceinline__ bool has_message(const Fifo& fifo) {
  return is_header_of(next_header(fifo), fifo.received + 1);
}
__device__ __forceinline__ bool has_credit(const Fifo& fifo) {
  return fifo.sent < load_fresh(&fifo.own->credit) + fifo_slots;
}

/// `Ends` has sources(), targets() and receivers(), which count, and source(i), target(i) and receiver(i). All threads
/// of a block make the same step.
template <class Ends>
class FusedStep {
 public:
  __device__ __forceinline__ FusedStep(const Ends& ends, const Terms& terms, const Arithmetic& how,
                                       const FifoTable& table, const Vigil& vigil)
      : ends_(ends), terms_(terms), how_(how), table_(table), vigil_(vigil) {}

  /// False, on all threads, if the team is broken. No peer then takes anything for a result.
  __device__ __forceinline__ bool run() {
    if (block_any(!await_peers())) return false;
    choose_form();
    if (terms_.protocol != GpuProtocol::simple) post_headers();
    bool is_whole = true;
    for (Pass pass{terms_.protocol, terms_.bytes}; pass.is_due(); pass.advance()) is_whole = make_pass(pass, is_whole);
    const bool has_wiped = wipe_ll_slots_if_due();
    // Pairs with the fence in await_message(), or with the peer's look at its credit.
    if (has_wiped || (terms_.protocol == GpuProtocol::simple && ends_.receivers() > 0)) __threadfence_system();
    if (block_any(!is_whole)) return false;
    if (terms_.protocol == GpuProtocol::simple) post_headers();
    count_messages();
    __syncthreads();
    return true;
  }

 private:
  [[nodiscard]] __device__ __forceinline__ Fifo& fifo_of(int peer) const {
    return *table_.at(peer, terms_.lane, block_in_grid());
  }
  [[nodiscard]] __device__ __forceinline__ Form form_of(const End& end) const {
    return end.peer < 0 ? end.form : fifo_of(end.peer).form;
  }
  [[nodiscard]] __device__ __forceinline__ unsigned planes_of(Form form) const {
    return how_.is_narrow() && form == Form::partial ? 2 : 1;
  }

  [[nodiscard]] __device__ __forceinline__ FifoHeader header_of(std::uint64_t ticket, Form form) const {
    return {ticket & 0xffU,   form == Form::partial,    planes_of(form) == 2,
            terms_.continues, terms_.bytes & 0x1fffffU, terms_.stamp};
  }

  [[nodiscard]] __device__ __forceinline__ Vector* slot_of(std::byte* slots, GpuProtocol protocol,
                                                           std::uint64_t ticket) const {
    return reinterpret_cast<Vector*>(slots + table_.offset_of(protocol, ticket));
  }

  // A thread looks after each peer.
  __device__ __forceinline__ bool await_peers() const {
    bool is_whole = true;
    for (unsigned i = thread_in_block(); i < ends_.sources() + ends_.receivers() && is_whole; i += block_threads()) {
      if (i >= ends_.sources()) {
        const int peer = ends_.receiver(i - ends_.sources());
        is_whole = spin_until(vigil_, peer, [&] { return has_credit(fifo_of(peer)); });
      } else if (const int peer = ends_.source(i).peer; peer >= 0) {
        is_whole = await_message(peer);
      }
    }
    return is_whole;
  }

  __device__ __forceinline__ bool await_message(int peer) const {
    Fifo& fifo = fifo_of(peer);
    FifoHeader header{};
    if (!spin_until(vigil_, peer, [&] { return is_header_of(header = next_header(fifo), fifo.received + 1); }))
      return false;
    fifo.form = header.partial != 0 ? Form::partial : Form::element;
    const auto found = std::bit_cast<std::uint64_t>(header);
    const auto expected = std::bit_cast<std::uint64_t>(header_of(fifo.received + 1, fifo.form));
    if (found != expected) return raise_alarm(vigil_, {Fault::Kind::mismatch, peer, found, expected});
    if (terms_.protocol == GpuProtocol::simple) __threadfence_system();  // pairs with the sender's in run()
    return true;
  }

  // As on the host: a result is finished where it is written as elements, and a lone source is passed on as it is.
  __device__ __forceinline__ void choose_form() {
    const bool is_single = ends_.sources() == 1;
    const Form given = is_single ? form_of(ends_.source(0)) : how_.has_partials() ? Form::partial : Form::element;
    form_ = ends_.targets() > 0 ? ends_.target(0).form : given;
    copies_ = is_single && form_ == given && how_.before == 1;
  }

  __device__ __forceinline__ void post_headers() const {
    for (unsigned i = thread_in_block(); i < ends_.receivers(); i += block_threads()) {
      const Fifo& fifo = fifo_of(ends_.receiver(i));
      const std::uint64_t ticket = fifo.sent + 1;
      store_fresh(&fifo.theirs->headers[ticket % fifo_slots], std::bit_cast<std::uint64_t>(header_of(ticket, form_)));
    }
  }

  // A thread that has given up still meets the others at their barriers.
  __device__ __forceinline__ bool make_pass(const Pass& pass, bool is_whole) const {
    Pair result{};
    for (unsigned i = 0; i < ends_.sources(); ++i) {
      const End source = ends_.source(i);
      const Form form = form_of(source);
      Pair next{};
      if (source.peer < 0) {
        next = planes_of(form) == 2 ? load_doubled(source.buffer, pass) : load_elements(source.buffer, pass);
      } else if (is_whole) {
        is_whole = receive(source.peer, planes_of(form), pass, next);
      }
      if (!copies_ && form == Form::element) next = {contribution(next.a), contribution(next.b)};
      result = i == 0 ? next : Pair{combine_values(how_, result.a, next.a), combine_values(how_, result.b, next.b)};
    }
    if (!copies_ && form_ == Form::element) result = {finish(how_, result.a), finish(how_, result.b)};

    for (unsigned i = 0; i < ends_.receivers() && is_whole; ++i) send(ends_.receiver(i), pass, result);
    for (unsigned i = 0; i < ends_.targets(); ++i) {
      std::byte* const target = ends_.target(i).buffer;
      planes_of(form_) == 2 ? store_doubled(target, pass, result) : store_elements(target, pass, result);
    }
    return is_whole;
  }

  [[nodiscard]] __device__ __forceinline__ Value contribution(Value elements) const {
    return scale(how_, widen(how_, elements), 1, how_.before);
  }

  __device__ __forceinline__ bool receive(int peer, unsigned planes, const Pass& pass, Pair& pair) const {
    const Fifo& fifo = fifo_of(peer);
    Wire wire{slot_of(fifo.own_slots, terms_.protocol, fifo.received + 1), fifo.received + 1, planes, 0};
    if (!receive_plane(terms_.protocol, vigil_, peer, wire, pass, pair.a.first, pair.b.first)) return false;
    return ++wire.plane == planes ||
           receive_plane(terms_.protocol, vigil_, peer, wire, pass, pair.a.second, pair.b.second);
  }

  __device__ __forceinline__ void send(int peer, const Pass& pass, const Pair& pair) const {
    const Fifo& fifo = fifo_of(peer);
    Wire wire{slot_of(fifo.their_slots, terms_.protocol, fifo.sent + 1), fifo.sent + 1, planes_of(form_), 0};
    send_plane(terms_.protocol, wire, pass, pair.a.first, pair.b.first);
    if (++wire.plane < wire.planes) send_plane(terms_.protocol, wire, pass, pair.a.second, pair.b.second);
  }

  __device__ __forceinline__ bool wipe_ll_slots_if_due() const {
    bool has_wiped = false;
    for (unsigned i = 0; i < ends_.sources(); ++i) {
      const int peer = ends_.source(i).peer;
      if (peer < 0 || fifo_of(peer).is_relayed || !Ll::ends_period(fifo_of(peer).received + 1)) continue;
      __syncthreads();  // Other threads may still be reading it.
      Vector* const slot = slot_of(fifo_of(peer).own_slots, GpuProtocol::ll, fifo_of(peer).received + 1);
      for (unsigned n = thread_in_block(); n < ll_slot_bytes / sizeof(Vector); n += block_threads())
        store_fresh(slot + n, Vector{});
      has_wiped = true;
    }
    return has_wiped;
  }

  __device__ __forceinline__ void count_messages() const {
    for (unsigned i = thread_in_block(); i < ends_.receivers(); i += block_threads()) ++fifo_of(ends_.receiver(i)).sent;
    for (unsigned i = thread_in_block(); i < ends_.sources(); i += block_threads()) {
      const int peer = ends_.source(i).peer;
      if (peer >= 0) store_fresh(&fifo_of(peer).theirs->credit, ++fifo_of(peer).received);
    }
  }

  const Ends& ends_;
  const Terms& terms_;
  const Arithmetic& how_;
  const FifoTable& table_;
  const Vigil& vigil_;
  Form form_ = Form::element;  // of the result
  bool copies_ = false;        // whether that is simply the one source
};

}  // namespace mullion::detail::kernel
