#include "lib/kernels/custom.hpp"

#include <algorithm>
#include <vector>

namespace mullion::detail {
namespace {

// `Real` is what a partial result is made of. It is scaled before it is rounded to an element.
template <class Real>
class ScaledSum final : public CustomReduction {
 public:
  ScaledSum(const Reduction& sum, double factor)
      : CustomReduction({nullptr, sum.element_size, sum.partial_size, true}),
        sum_(sum),
        factor_(static_cast<Real>(factor)) {}

  void reduce(Result result, std::span<const Operand> operands, std::size_t count) const override {
    if (result.form == Form::partial) return sum_.kernel(result, operands, count);
    std::array<Real, 1024> sums;
    auto* const bytes = reinterpret_cast<std::byte*>(sums.data());
    std::vector<Operand> rest{operands.begin(), operands.end()};
    while (count > 0) {
      const std::size_t now = std::min<std::size_t>(count, sizeof sums / sum_.partial_size);
      sum_.kernel({bytes, Form::partial}, rest, now);
      for (Real& sum : std::span{sums}.first(now * sum_.partial_size / sizeof(Real))) sum *= factor_;
      sum_.kernel(result, std::array{Operand{bytes, Form::partial}}, now);
      for (Operand& operand : rest) operand.data += now * sum_.size_of(operand.form);
      result.data += now * sum_.element_size;
      count -= now;
    }
  }

 private:
  Reduction sum_;
  Real factor_;
};

class FunctionReduction final : public CustomReduction {
 public:
  FunctionReduction(const Operator& given, std::uint16_t element_size)
      : CustomReduction({nullptr, element_size, element_size, false}),
        user_(*given.user),
        function_(user_.copy(given.function)) {}

  void reduce(Result result, std::span<const Operand> operands, std::size_t count) const override {
    std::vector<const std::byte*> starts(operands.size());
    std::ranges::transform(operands, starts.begin(), &Operand::data);
    user_.combine(function_.get(), result.data, starts, count);
  }

 private:
  const UserFunction& user_;
  std::shared_ptr<const void> function_;
};

}  // namespace

std::shared_ptr<const CustomReduction> CustomReduction::make(const Operator& given, DType type,
                                                             std::size_t element_size) {
  if (given.user != nullptr)
    return std::make_shared<FunctionReduction>(given, static_cast<std::uint16_t>(element_size));
  const Reduction& sum = kernels().reduction(type, Op::sum);
  switch (type) {
    case DType::float64:
    case DType::complex128: return std::make_shared<ScaledSum<double>>(sum, given.op.factor());
    case DType::long_double:
    case DType::complex_long_double: return std::make_shared<ScaledSum<long double>>(sum, given.op.factor());
    default: return std::make_shared<ScaledSum<float>>(sum, given.op.factor());
  }
}

}  // namespace mullion::detail
