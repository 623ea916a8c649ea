#include "tools/fuzz/Draft.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

namespace kgen::fuzz {
namespace {

bool broadcastsTo(const Shape &from, const Shape &to) {
  return from.size() <= to.size() &&
         std::equal(from.rbegin(), from.rend(), to.rbegin(),
                    [](int64_t a, int64_t b) { return a == b || a == 1; });
}

} // namespace

int64_t sizeOf(const Shape &shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

Draft::Draft(uint64_t seed, bool mayHaveLooseRanges) : random(seed), isFamily(random.percent(65)) {
  lengths = {random.pick({1, 2, 3, 4, 4}), random.pick({2, 4, 5, 6, 7, 8}),
             random.pick({12, 13, 16, 17, 24, 31, 32, 33, 60, 64, 67, 128})};
  if (random.percent(60))
    lengths.insert(lengths.end(), 2,
                   random.pick({160, 256, 257, 384, 512, 1001, 1024, 2053, 4096, 4999}));
  if (isFamily && random.percent(70))
    ranges.choose(random, lengths, mayHaveLooseRanges);
}

std::string Draft::axesOf(std::string_view leading, const Shape &shape, bool isFixed) const {
  if (leading.empty() && shape.empty())
    return {};
  return fmt::format("[{}{}{}]", leading, leading.empty() || shape.empty() ? "" : ", ",
                     (isFixed ? Ranges() : ranges).spell(shape));
}

std::string Draft::listOf(const std::string &values) {
  return lists.try_emplace(values, fresh('P')).first->second;
}

std::string Draft::marksFor(std::string_view role, bool isScalar) {
  std::string marks;
  if (isFamily && role != "weight" && random.percent(12))
    marks += " optional";
  if (isFamily && role != "weight" && !isScalar && random.percent(20))
    marks.insert(random.percent(50) ? 0 : marks.size(), " strided");
  return marks;
}

int64_t Draft::length(int64_t limit) {
  for (int attempt = 0; attempt < 8; ++attempt)
    if (int64_t candidate = random.pick(lengths); candidate <= limit)
      return candidate;
  return 1;
}

Shape Draft::shape(int64_t rank, int64_t limit) {
  Shape result;
  while (std::ssize(result) < rank)
    result.insert(result.begin(), length(limit / sizeOf(result)));
  if (random.percent(50))
    llvm::sort(result);
  return result;
}

Kind Draft::anyKind() {
  return random.percent(75) ? Kind::Float : random.percent(70) ? Kind::Integer : Kind::Boolean;
}

std::optional<Term> Draft::find(llvm::function_ref<bool(const Term &)> accepts) {
  Term *chosen = nullptr;
  for (Term &term : llvm::reverse(pool)) {
    if (!accepts(term))
      continue;
    chosen = &term;
    if (random.percent(term.isUsed ? 25 : 80))
      break;
  }
  if (!chosen)
    return std::nullopt;
  chosen->isUsed = true;
  return *chosen;
}

Term Draft::any(Kind kind, int64_t leastRank, int64_t mostRank) {
  if (auto found = find([&](const Term &x) {
        return x.kind == kind && x.rank() >= leastRank && x.rank() <= mostRank;
      }))
    return *found;
  return input(kind, shape(std::clamp<int64_t>(random.pick({0, 1, 1, 1, 1, 2, 2, 2, 3, 4}),
                                               leastRank, mostRank)));
}

Term Draft::withShape(Kind kind, const Shape &shape) {
  auto found = find([&](const Term &x) {
    return x.kind == kind && x.shape == shape && (!x.isUsed || random.percent(50));
  });
  return found ? *found : input(kind, shape);
}

Term Draft::partner(Kind kind, const Shape &shape) {
  if (random.percent(15))
    return literal(kind);
  if (auto found = find([&](const Term &x) {
        return x.kind == kind && broadcastsTo(x.shape, shape) && (!x.isUsed || random.percent(50));
      }))
    return *found;
  Shape own(shape.begin() + (random.percent(60) ? 0 : random.between(0, std::ssize(shape))),
            shape.end());
  for (int64_t &size : own)
    size = random.percent(15) ? 1 : size;
  return input(kind, own);
}

Term Draft::literal(Kind kind) {
  if (kind == Kind::Boolean)
    return {random.pick({"true", "false"}), kind, {}, 1, true};
  if (kind == Kind::Integer)
    return {
        random.pick({"1", "2", "3", "7", "-1", "-5", "16", "0xff", "1000"}), kind, {}, 1000, true};
  return {random.pick({"0.5", "2.0", "-1.5", "1.0", "0.25", "3.0", "0.0", "-0.125"}),
          kind,
          {},
          2,
          true};
}

std::string Draft::storageFor(Kind kind, const Shape &shape, bool isScalar) {
  if (isFamily && kind != Kind::Boolean && random.percent(20)) {
    if (kind == Kind::Integer)
      return !isScalar && random.percent(20) ? listOf("[i32, i64]")
                                             : random.pick({"i16", "u16", "u32"});
    if (!shape.empty() && shape.back() % 2 == 0 && random.percent(35))
      return "f4e2m1";
    return random.percent(30) ? listOf("[bf16, f32]") : random.pick({"f8e5m2", "f8e5m2", "f8e8m0"});
  }
  if (kind == Kind::Float)
    return random.pick(
        {"f32", "f32", "f32", "f32", "f32", "bf16", "bf16", "bf16", "f16", "f8e4m3"});
  return kind == Kind::Boolean ? "bool" : random.pick({"i32", "i32", "i32", "i64", "i8", "u8"});
}

Term Draft::declare(std::string_view role, Kind kind, std::string_view leadingAxis,
                    const Shape &shape) {
  bool isScalar = leadingAxis.empty() && shape.empty();
  // A weight's shape is fixed, which leaves a range that it meets only one value.
  if (role == "weight" && ranges.spell(shape) != Ranges().spell(shape) && random.percent(70))
    role = "in";
  std::string storage = storageFor(kind, shape, isScalar), marks = marksFor(role, isScalar);
  Term term{fresh('x'), kind,
            shape,      kind != Kind::Integer ? 2 : storage.ends_with('8') ? 256 : 0x1p33,
            true,       true};
  declarations += fmt::format("  {} {}: {}{}{}\n", role, term.text, storage,
                              axesOf(leadingAxis, shape, role == "weight"), marks);
  if (marks.find("optional") != std::string::npos && !pool.empty() && !inRepeat() &&
      random.percent(40))
    bind({fmt::format("given({})", term.text), Kind::Boolean, {}, 1, true});
  return term;
}

Term Draft::input(Kind kind, const Shape &shape) {
  bool isPerToken = pool.empty() || random.percent(65);
  std::string_view role = isPerToken ? (random.percent(8) ? "inout" : "in")
                                     : (!shape.empty() && random.percent(25) ? "weight" : "in");
  Term term = declare(role, kind, isPerToken ? "T" : "", shape);
  if (role != "inout")
    return pool.emplace_back(term);
  // The name's meaning changes when it is assigned, so the old value gets one of its own.
  pendingInOuts.push_back(term);
  Term old = bind(term);
  pool.back().isUsed = true;
  return old;
}

Term Draft::bind(Term term) {
  if (term.kind == Kind::Float && term.magnitude > 200)
    term = {fmt::format("tanh(({}) * {:.0e})", term.text, 1 / term.magnitude), term.kind,
            term.shape};
  if (term.kind == Kind::Integer && term.magnitude > 0x1p40)
    term = {fmt::format("({}) % 1000003", term.text), term.kind, term.shape, 1000003, term.isExact};
  std::string name = fresh('v');
  statement(fmt::format("{} = {}", name, term.text));
  term.text = name;
  term.isUsed = false;
  return pool.emplace_back(term);
}

void Draft::output(const Term &term, bool keepsAllBits) {
  ++outputs;
  Term result{{}, term.kind, term.shape, term.magnitude, true, true};
  auto fitting = llvm::find_if(
      pendingInOuts, [&](const Term &x) { return x.kind == term.kind && x.shape == term.shape; });
  if (fitting != pendingInOuts.end() && !keepsAllBits) {
    result.text = fitting->text;
    result.isExact = term.isExact || !isFamily;
    pendingInOuts.erase(fitting);
  } else {
    result.text = fresh('y');
    std::string storage = keepsAllBits ? "i32" : storageFor(term.kind, term.shape);
    // One that is left out shows nothing of what the target computed.
    std::string marks = keepsAllBits ? "" : marksFor("out", false);
    result.isExact = term.isExact || marks.find("optional") == std::string::npos;
    declarations +=
        fmt::format("  out {}: {}{}{}\n", result.text, storage, axesOf("T", term.shape), marks);
  }
  if (term.kind == Kind::Integer)
    result.magnitude = std::max(result.magnitude, isFamily ? 0x1p32 : 256.0);
  statement(fmt::format("{} = {}", result.text, term.text));
  pool.push_back(result);
  setUsed(term, true);
}

void Draft::outputOnce(const Term &term) {
  ++outputs;
  std::string name = fresh('y'), storage = storageFor(term.kind, term.shape);
  declarations += fmt::format("  out {}: {}{}{}\n", name, storage, axesOf("", term.shape),
                              marksFor("out", term.shape.empty()));
  statement(fmt::format("{} = {}", name, term.text));
}

void Draft::setUsed(const Term &term, bool isUsed) {
  for (Term &other : pool)
    if (other.text == term.text)
      other.isUsed = isUsed;
}

void Draft::statement(const std::string &text) {
  body += std::string(2 + 2 * openRepeats.size(), ' ') + text + "\n";
}

std::string Draft::define(std::string_view arguments, std::string_view text) {
  std::string name = fresh('g');
  functions += fmt::format("def {}({}) {{ return {} }}\n", name, arguments, text);
  return name;
}

void Draft::openRepeat(int64_t count) {
  statement(fmt::format("repeat {} {{", count));
  openRepeats.push_back(pool.size());
}

void Draft::closeRepeat(bool keepsValues) {
  if (!keepsValues)
    pool.resize(openRepeats.back());
  openRepeats.pop_back();
  statement("}");
}

std::string Draft::finish(std::string_view kernelName) {
  constexpr int mostOutputs = 6;
  for (size_t index = pool.size(); index-- > 0;)
    if (Term term = pool[index]; outputs == 0 || (!term.isUsed && outputs < mostOutputs))
      output(term);
  for (const Term &term : pendingInOuts)
    statement(fmt::format("{0} = {1}{0}", term.text, term.kind == Kind::Float ? "-" : "~"));
  std::vector<std::string> parameters = ranges.parameters;
  for (const auto &[values, name] : lists)
    parameters.push_back(fmt::format("{} = {}", name, values));
  return fmt::format("{}kernel {}({}) {{\n{}{}}}\n", functions, kernelName,
                     fmt::join(parameters, ", "), declarations, body);
}

} // namespace kgen::fuzz
