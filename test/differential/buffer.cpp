#include "test/differential/buffer.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "test/differential/constructors.hpp"
#include "test/differential/text.hpp"
#include "test/differential/trace.hpp"

namespace differential {

Buffer::Buffer(Random& random, const Datatype& type, std::vector<int> counts, std::vector<int> displacements)
    : type_(type), counts_(std::move(counts)), displacements_(std::move(displacements)), blocks_(counts_.size()) {
  TypeMap whole;
  for (std::size_t i = 0; i < blocks_.size(); ++i) {
    blocks_[i].add(type.map(), displacements_[i] * type.extent(), counts_[i]);
    if (counts_[i] > 0) whole.add(blocks_[i], 0, 1);
  }
  memory_ = std::make_unique<GuardedMemory>(static_cast<std::size_t>(whole.true_upper() - whole.true_lower()));
  image_ = random.bytes(memory_->bytes().size());
  std::copy(image_.begin(), image_.end(), memory_->bytes().begin());

  const bool guard_is_before = random.one_in(4);
  origin_ = guard_is_before ? -whole.true_lower() : std::ssize(image_) - whole.true_upper();
  address_ = memory_->bytes().data() + origin_;
  name_ = text(counts_, " at ", displacements_, " of ", type.name(), guard_is_before ? " after a guard" : "");
}

Buffer::~Buffer() {
  if (!memory_ || std::memcmp(image_.data(), memory_->bytes().data(), image_.size()) == 0) return;
  const auto [expected, found] = std::mismatch(image_.begin(), image_.end(), memory_->bytes().begin());
  trace::fail(text("byte ", expected - image_.begin() - origin_, " must not change, but went from ",
                   static_cast<int>(*expected), " to ", static_cast<int>(*found), ", in ", name_));
}

void Buffer::address_from_bottom() {
  if (!type_) return;
  MPI_Aint absolute = 0;
  MPI_Get_address(address_, &absolute);
  type_ = types::hindexed({1}, {absolute}, *type_).commit();
  address_ = MPI_BOTTOM;
  name_ += " from MPI_BOTTOM";
}

void Buffer::fill(int block, const Bytes& data) {
  const std::byte* next = data.data();
  for (const auto [offset, bytes] : blocks_[static_cast<std::size_t>(block)].runs) {
    std::copy_n(next, bytes, memory_->bytes().begin() + origin_ + offset);
    std::copy_n(next, bytes, image_.begin() + origin_ + offset);
    next += bytes;
  }
}

Bytes Buffer::received(int block) {
  Bytes data;
  for (const auto [offset, bytes] : blocks_[static_cast<std::size_t>(block)].runs) {
    const auto first = memory_->bytes().begin() + origin_ + offset;
    data.insert(data.end(), first, first + bytes);
    std::copy_n(first, bytes, image_.begin() + origin_ + offset);
  }
  return data;
}

void Buffer::expect(int block, const Bytes& data) {
  const Bytes got = received(block);
  const auto [expected, found] = std::mismatch(data.begin(), data.end(), got.begin());
  if (expected == data.end()) return;
  trace::fail(text("byte ", expected - data.begin(), " of block ", block, " is ", static_cast<int>(*found),
                   " and should be ", static_cast<int>(*expected), ", in ", name_));
}

}  // namespace differential
