#include "compiler/frontend/Habits.h"

#include "compiler/frontend/Builtins.h"

#include <fmt/format.h>

namespace kgen::frontend {
namespace {

struct Habit {
  std::string_view spellings; ///< Parted by spaces.
  std::string_view help;
};

constexpr Habit tokens[] = {
    {"**", "there is no power operator: write x * x, sqrt(x), rsqrt(x) or exp(y * log(x))"},
    {"True", "write true"},
    {"False", "write false"},
    {"and &&", "write (a) & (b)"},
    {"or ||", "write (a) | (b)"},
    {"not !", "write ~(a)"},
    {"if elif else ?", "to choose between values, write where(condition, a, b)"},
    {"for while", "the only loop is repeat N { ... }"},
    {"assert raise", "write require CONDITION, \"why\""},
    {"+= -= *= /=", "write it out, as in x = x + y"},
    {";", "a statement ends with its line: leave out the ';'"},
    {"...", "write ':' for each axis, as in x[:, :, 0]"},
    {"//", "a comment starts with '#'"},
    {"->", "results have no declared type: leave it out"},
    {"from", "write import \"file.kgen\""},
    {"lambda", "write def name(a, b) { ... } outside the kernel"}};

constexpr Habit names[] = {
    {"float32 fp32 float float64 f64 double", "write f32"},
    {"float16 fp16 half", "write f16"},
    {"bfloat16", "write bf16"},
    {"float8_e4m3fn float8 fp8 f8 e4m3", "write f8e4m3"},
    {"int32 int", "write i32"},
    {"int64 long", "write i64"},
    {"int8", "write i8"},
    {"uint8", "write u8"},
    {"Inf INF infinity Infinity", "write inf"},
    {"pi", "write 3.141592653589793"},
    {"T",
     "T is only ever a declaration's first axis: the body sees one token, and row() is its index"}};

constexpr Habit functions[] = {
    {"cat concatenate stack hstack", "write concat(a, b, axis=0)"},
    {"view flatten squeeze", "write reshape(x, d0, d1, ...)"},
    {"unsqueeze expand_dims", "write x[None] or x[:, None]"},
    {"T t permute", "write transpose(x)"},
    {"shape len numel", "write size(x, axis)"},
    {"matmul dot mm mv linear einsum", "write a @ b"},
    {"pow power square", "write x * x, or exp(y * log(x))"},
    {"relu", "write maximum(x, 0)"},
    {"gelu", "write 0.5 * x * (1 + erf(x * rsqrt(2)))"},
    {"swish", "write silu(x)"},
    {"clip", "write clamp(x, lo, hi)"},
    {"clamp_min", "write maximum(x, lo)"},
    {"clamp_max", "write minimum(x, hi)"},
    {"amax", "write max(x, axis=...)"},
    {"amin", "write min(x, axis=...)"},
    {"any", "on booleans, max(x) is any"},
    {"all", "on booleans, min(x) is all"},
    {"argmin", "write argmax(-x)"},
    {"argsort sort", "write topk(x, k)"},
    {"ceil", "write -floor(-x)"},
    {"isnan", "write x != x"},
    {"reciprocal", "write 1 / x"},
    {"log_softmax", "write x - max(x) - log(sum(exp(x - max(x))))"},
    {"gather take_along_axis take_along_dim index_select", "write take(x, ids) or x[ids]"},
    {"masked_fill", "write where(mask, value, x)"},
    {"zeros zeros_like", "write full(n, 0.0)"},
    {"ones ones_like", "write full(n, 1.0)"},
    {"range", "write arange(n)"},
    {"float float32", "write f32(x)"},
    {"half float16", "write f16(x)"},
    {"bfloat16", "write bf16(x)"},
    {"int long int32 i64 i8 u8", "write i32(x): an output keeps as many low bits as it holds"},
    {"bool", "write x != 0"},
    {"to astype type_as", "write f32(x), bf16(x), f16(x), f8e4m3(x) or i32(x)"}};

constexpr Habit keywords[] = {
    {"dim dims axes", "write axis="},
    {"keepdim keep_dims", "write keepdims="},
    {"min a_min max a_max", "write clamp(x, lo, hi), maximum(x, lo) or minimum(x, hi)"},
    {"dtype", "leave it out: arithmetic is always f32 or better"}};

std::string find(llvm::ArrayRef<Habit> habits, llvm::StringRef spelling) {
  for (const Habit &habit : habits)
    if (llvm::is_contained(llvm::split(habit.spellings, ' '), spelling))
      return std::string(habit.help);
  return {};
}

} // namespace

std::string helpForToken(std::string_view token) { return find(tokens, token); }
std::string helpForName(std::string_view name) { return find(names, name); }
std::string helpForFunction(std::string_view name) { return find(functions, name); }
std::string helpForKeyword(std::string_view keyword) { return find(keywords, keyword); }

std::string helpForMember(std::string_view receiver, std::string_view member, bool hasArguments) {
  bool isModule = llvm::is_contained({"torch", "np", "numpy", "F", "math", "tl"}, receiver);
  if (isModule && !hasArguments)
    return member == "inf" ? "write inf" : helpForName(member);
  if (!findBuiltin(member))
    return helpForFunction(member);
  if (isModule)
    return fmt::format("write {}(...), without '{}.'", member, receiver);
  return fmt::format("write {}({}{})", member, receiver, hasArguments ? ", ..." : "");
}

} // namespace kgen::frontend
