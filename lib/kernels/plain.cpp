#include "lib/kernels/scalar.hpp"

namespace mullion::detail {
namespace {

template <class T, Kind K>
struct PlainLoop {
  static void run(Result result, std::span<const Operand> operands, std::size_t count) {
    if (Narrow<T> || K == Kind::avg || operands.size() != 2) return reduce_elements<T, K>(result, operands, 0, count);
    // The common case, in a form that compilers vectorise by themselves.
    const std::byte* const left = operands[0].data;
    const std::byte* const right = operands[1].data;
    for (std::size_t i = 0; i < count; ++i) {
      store_at(result.data, i, combine<K>(load_at<Partial<T>>(left, i), load_at<Partial<T>>(right, i)));
    }
  }
};

void plain_copy(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (bytes > 0) std::memcpy(to, from, bytes);
}

}  // namespace

Kernels plain_kernels() { return {"plain", plain_copy, plain_copy, make_reductions<PlainLoop>()}; }

#ifndef MULLION_HAVE_HIGHWAY
std::vector<Kernels> vector_kernels() { return {}; }
#endif

const Kernels& kernels() {
  static const Kernels best = [] {
    const std::vector<Kernels> vectorised = vector_kernels();
    return vectorised.empty() ? plain_kernels() : vectorised.front();
  }();
  return best;
}

}  // namespace mullion::detail
