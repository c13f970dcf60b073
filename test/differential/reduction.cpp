#include "test/differential/reduction.hpp"

namespace differential {
namespace {

const Element& element_for(const Operator& chosen, Random& random) {
  if (chosen.function) return element_of(MPI_UINT32_T);
  const std::vector<const Element*> allowed = elements_in(chosen.groups);
  return *random.pick(allowed);
}

}  // namespace

Reduction::Reduction(Call& call)
    : call_(call),
      operator_(random_operator(call.shared)),
      element_(element_for(operator_, call.shared)),
      values_(call.shared.fork()),
      handle_(operator_.handle) {
  if (!operator_.function) return;
  MPI_Op_create(operator_.function, operator_.commutes, &handle_);
  call.is_never_taken = true;
}

Reduction::~Reduction() {
  if (operator_.function) MPI_Op_free(&handle_);
}

Value Reduction::operand(int rank, int index) const {
  Random random = values_.at(rank).at(index);
  return operator_.operand(random, element_, rank, call_.comm.size);
}

Buffer Reduction::room(int count) { return {call_.own, Datatype(element_), {count}, {0}}; }

Buffer Reduction::operands(int count) {
  Bytes data(static_cast<std::size_t>(count * element_.bytes()));
  std::byte* next = data.data();
  for (int index = 0; index < count; ++index) {
    const Value value = operand(call_.comm.rank, index);
    for (std::size_t part = 0; const Field& field : element_.fields) {
      field.store(next, value[part++]);
      next += field.bytes;
    }
  }
  Buffer buffer = room(count);
  buffer.fill(0, data);
  return buffer;
}

void Reduction::expect(Buffer& buffer, int ranks, int first, int count) const {
  const Bytes data = buffer.received(0);
  const std::byte* next = data.data();
  for (int index = 0; index < count; ++index) {
    Value result = operand(0, first + index);
    for (int rank = 1; rank < ranks; ++rank) result = operator_.combine(result, operand(rank, first + index));
    for (std::size_t part = 0; const Field& field : element_.fields) {
      const long double found = field.load(next);
      const long double expected = field.as_stored(result[part]);
      if (found != expected) {
        trace::fail(text("field ", part, " of element ", index, " is ", found, " and should be ", expected, ", in ",
                         buffer.name()));
      }
      next += field.bytes;
      ++part;
    }
  }
}

}  // namespace differential
