#include "compiler/frontend/Habits.h"

#include "compiler/frontend/Builtins.h"

#include <fmt/format.h>

namespace kgen::frontend {
namespace {

struct Habit {
  std::string_view spellings; ///< Parted by spaces.
  std::string_view help;
};

// Each help must give the habit's own result, or say where it does not.
constexpr Habit tokens[] = {
    {"**",
     "there is no power operator: write (x * x), sqrt(x), rsqrt(x) or, for x > 0, exp(y * log(x))"},
    {"True", "write true"},
    {"False", "write false"},
    {"and &&", "for booleans, write (a) & (b)"},
    {"or ||", "for booleans, write (a) | (b)"},
    {"not !", "for a boolean, write ~(a)"},
    {"if else ?", "to choose between values, write where(condition, a, b)"},
    {"elif", "write else if"},
    {"for while", "the only loop is repeat N { ... }"},
    {"assert raise", "write require CONDITION, \"why\", with the condition that must hold"},
    {"+=", "write it out, as in x = x + y"},
    {"-=", "write it out, as in x = x - (y)"},
    {"*=", "write it out, as in x = x * (y)"},
    {"/=", "write it out, as in x = x / (y)"},
    {";", "a statement ends with its line: leave out the ';', and give the next its own line"},
    {"...", "write ':' for each axis, as in x[:, :, 0]"},
    {"//", "a comment starts with '#'"},
    {"->", "results have no declared type: leave it out"},
    {"from", "write import \"file.kgen\""},
    {"lambda", "write def name(a, b) { ... } outside the kernel"}};

constexpr std::string_view noSuchType = "there is no such type, and none with the same values";

constexpr Habit names[] = {
    {"float32 fp32 float", "write f32"},
    {"float16 fp16 half", "write f16"},
    {"bfloat16", "write bf16"},
    {"float8_e4m3fn fp8_e4m3 e4m3 f8e4m3fn", "write f8e4m3"},
    {"float8 fp8 f8", "write f8e4m3 for the format e4m3fn, or else f8e5m2 or f8e8m0"},
    {"float8_e5m2 fp8_e5m2 e5m2", "write f8e5m2"},
    {"float8_e8m0fnu e8m0 ue8m0", "write f8e8m0"},
    {"float4_e2m1fn_x2 e2m1 fp4 f4", "write f4e2m1, and count the last axis in values, not bytes"},
    {"int16 short s16", "write i16"},
    {"uint16", "write u16"},
    {"uint32", "write u32"},
    {"int32 int s32", "write i32"},
    {"int64 long s64", "write i64"},
    {"int8 s8", "write i8"},
    {"uint8", "write u8"},
    {"boolean bool_", "write bool"},
    {"f64 fp64 float64 double tf32 i4 int4 u4 u64 uint64 f8e4m3fnuz float8_e4m3fnuz complex64",
     noSuchType},
    {"Inf INF infinity Infinity", "write inf"},
    {"pi", "write 3.141592653589793"},
    {"T", "T is a declaration's first axis, or the axis of sum, cumsum, max or min: the body sees "
          "one token, row() is its index, and tokens() their number"}};

constexpr Habit functions[] = {
    {"cat concatenate", "write concat(a, b, axis=0), with the axis counted after T"},
    {"stack", "for a new first axis, write concat(a[None], b[None], axis=0)"},
    {"hstack", "write concat(a, b, axis=1), or axis=0 for vectors"},
    {"view flatten squeeze", "to change the shape, write reshape(x, d0, d1, ...)"},
    {"unsqueeze expand_dims", "put None where the new axis goes, as in x[None] or x[:, None]"},
    {"T t", "write transpose(x)"},
    {"permute", "to swap the axes of a 2-D value, write transpose(x)"},
    {"shape", "write size(x, axis), with the axis counted after T"},
    {"len", "write size(x, 0)"},
    {"numel", "write size(reshape(x, -1), 0)"},
    {"matmul dot mm mv", "write a @ b"},
    {"linear", "write x @ transpose(w), and add the bias"},
    {"einsum", "spell it out with '@', transpose(x) or sum(a * b, axis=...)"},
    {"square", "write (x * x)"},
    {"pow power", "multiply it out or, for x > 0, write exp(y * log(x))"},

    {"exp10", "write exp(x * log(10)); it is not exact for a whole x"},
    {"expm1", "write tanh(x / 2) * (exp(x) + 1)"},

    {"log10", "write log(x) / log(10); it is not exact at a power of 10"},
    {"ln", "write log(x)"},
    {"tan", "write sin(x) / cos(x)"},
    {"sinh", "write tanh(x) * (exp(x) + exp(-x)) / 2"},
    {"cosh", "write (exp(x) + exp(-x)) / 2"},
    {"expf logf log1pf sqrtf rsqrtf tanhf erff sinf cosf floorf", "leave out the last 'f'"},
    {"fabs fabsf absolute", "write abs(x)"},
    {"sign", "write where(x > 0, 1, where(x < 0, -1, x))"},
    {"relu", "write maximum(x, 0)"},
    {"relu6", "write clamp(x, 0, 6)"},
    {"leaky_relu", "write where(x > 0, x, slope * x)"},
    {"gelu", "write 0.5 * x * (1 + erf(x * rsqrt(2))); the tanh approximation differs"},
    {"swish", "write silu(x)"},
    {"mish", "write x * tanh(softplus(x))"},
    {"expit", "write sigmoid(x)"},
    {"logit", "write log(x) - log1p(-x)"},
    {"clip", "write clamp(x, lo, hi)"},
    {"clamp_min", "write maximum(x, lo)"},
    {"clamp_max", "write minimum(x, hi)"},
    {"amax", "write max(x, axis=...), with the axis counted after T"},
    {"amin", "write min(x, axis=...), with the axis counted after T"},
    {"any", "on booleans, max(x) is any"},
    {"all", "on booleans, min(x) is all"},
    {"argmin", "write argmax(-x); it takes the same axis="},
    {"argsort", "write topk(-x, size(x, -1)); for descending order, leave out the '-' before x"},
    {"sort", "write take(x, topk(-x, size(x, -1))); for descending order, rank x and not -x"},

    {"trunc", "write where(x < 0, -floor(-x), floor(x))"},
    {"rint", "write round(x)"},
    {"isnan", "write (x != x)"},
    {"isinf", "write (abs(x) == inf)"},
    {"isfinite", "write (abs(x) < inf)"},
    {"reciprocal", "write (1 / x)"},
    {"softmin", "write softmax(-x); it takes the same axis="},
    {"log_softmax logsoftmax", "write x - max(x, -1, true) - log(sum(exp(x - max(x, -1, true)), "
                               "-1, true)); each -1 is the axis"},
    {"gather take_along_axis take_along_dim index_select",
     "take(x, ids) gathers along the last axis, and x[ids] along the first"},
    {"masked_fill", "write where(mask, value, x)"},
    {"zeros zeros_like", "for a vector of floats, write full(n, 0.0)"},
    {"ones ones_like", "for a vector of floats, write full(n, 1.0)"},
    {"range", "arange(n) counts from 0 to n - 1"},
    {"float float32", "write f32(x)"},
    {"half float16", "write f16(x)"},
    {"bfloat16", "write bf16(x)"},
    {"int int32", "write i32(x); it saturates at 32 bits"},
    {"long int64", "write i64(x)"},
    {"int8", "write i8(x); it rounds toward zero and saturates"},
    {"uint8", "write u8(x); it rounds toward zero and saturates"},
    {"to astype type_as", "each type is a conversion, as in f32(x), bf16(x) or i32(x)"},
    // These are no typos, even of a def with a close name.
    {"elu selu celu glu geglu reglu swiglu prelu cbrt erfc erfinv asin acos atan atan2 asinh acosh "
     "atanh sinc cumprod cummax cummin prod median mode std var norm fmax fmin fmod",
     "there is no such built-in function: write it as a def"}};

/// Built-in functions that NumPy's or PyTorch's namesakes would lead one to misuse.
constexpr Habit namesakes[] = {
    {"where", "write where(condition, a, b)"},
    {"topk", "topk(x, k) gives only indices, along the last axis: the values are take(x, ids)"},
    {"take", "take(x, ids) gathers along the last axis, and x[ids] along the first"}};

struct Keyword {
  Habit habit;
  std::string_view needs; ///< The argument that a function must have for the help to apply.
};

constexpr Keyword keywords[] = {
    {{"dim dims axes", "write axis=, counted after T: the body sees one token"}, "axis"},
    {{"keepdim keep_dims", "write keepdims="}, "keepdims"},
    {{"min a_min", "write lo=, or maximum(x, lo) where there is no upper bound"}, "lo"},
    {{"max a_max", "write hi=, or minimum(x, hi) where there is no lower bound"}, "hi"},
    {{"dtype", "arithmetic is always f32 or better: convert the result, as in bf16(x)"}, ""}};

std::string find(llvm::ArrayRef<Habit> habits, llvm::StringRef spelling) {
  for (const Habit &habit : habits)
    if (llvm::is_contained(llvm::split(habit.spellings, ' '), spelling))
      return std::string(habit.help);
  return {};
}

} // namespace

std::string helpForToken(std::string_view token) { return find(tokens, token); }
std::string helpForName(std::string_view name) { return find(names, name); }

std::string helpForFunction(std::string_view name) {
  std::string help = find(functions, name);
  return help.empty() && helpForName(name) == noSuchType ? std::string(noSuchType) : help;
}

std::string helpForKeyword(std::string_view keyword, std::string_view signature) {
  for (const auto &[habit, needs] : keywords)
    if (std::string help = find(habit, keyword);
        !help.empty() && llvm::StringRef(signature).contains(needs))
      return help;
  return {};
}

std::string helpForMember(std::string_view receiver, std::string_view member, bool hasArguments) {
  bool isModule = llvm::is_contained({"torch", "np", "numpy", "F", "math", "tl"}, receiver);
  if (isModule && !hasArguments)
    return member == "inf" ? "write inf" : helpForName(member);
  const Builtin *builtin = findBuiltin(member);
  if (!builtin)
    return helpForFunction(member);
  if (std::string help = find(namesakes, member); !help.empty())
    return help;
  bool takesAxis = hasArguments && llvm::StringRef(builtin->signature).contains("axis");
  const char *caveat = takesAxis ? "; axes are counted after T" : "";
  if (isModule)
    return fmt::format("write {}(...), without '{}.'{}", member, receiver, caveat);
  return fmt::format("write {}({}{}){}", member, receiver, hasArguments ? ", ..." : "", caveat);
}

} // namespace kgen::frontend
