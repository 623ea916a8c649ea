#include "runtime/sim/xe2/Decode.h"

#include "runtime/sim/xe2/Scanner.h"
#include "runtime/sim/xe2/Shortcuts.h"

#include <map>

namespace kgen::sim::xe2 {
namespace {

using Labels = std::map<std::string_view, uint32_t>;

struct Form {
  Op op;
  uint8_t sources;
};

Form formOf(std::string_view name) {
  using enum Op;
  // clang-format off
  return named<Form>(name, {
      {"mov", {Mov, 1}}, {"sel", {Sel, 2}}, {"csel", {Csel, 3}}, {"cmp", {Cmp, 2}},
      {"add", {Add, 2}}, {"add3", {Add3, 3}}, {"addc", {Addc, 2}}, {"subb", {Subb, 2}},
      {"avg", {Avg, 2}}, {"mul", {Mul, 2}}, {"mad", {Mad, 3}}, {"madm", {Mad, 3}},
      {"macl", {Macl, 2}}, {"mach", {Mach, 2}}, {"dp4a", {Dp4a, 3}},
      {"and", {And, 2}}, {"or", {Or, 2}}, {"xor", {Xor, 2}}, {"not", {Not, 1}}, {"bfn.", {Bfn, 3}},
      {"shl", {Shl, 2}}, {"shr", {Shr, 2}}, {"asr", {Asr, 2}}, {"rol", {Rol, 2}}, {"ror", {Ror, 2}},
      {"bfrev", {Bfrev, 1}}, {"cbit", {Cbit, 1}}, {"lzd", {Lzd, 1}}, {"fbl", {Fbl, 1}},
      {"frc", {Frc, 1}}, {"rndd", {Rndd, 1}}, {"rnde", {Rnde, 1}}, {"rndu", {Rndu, 1}},
      {"rndz", {Rndz, 1}}, {"math.inv", {Inv, 1}}, {"math.sqt", {Sqrt, 1}},
      {"math.rsqt", {Rsqrt, 1}}, {"math.exp", {Exp, 1}}, {"math.log", {Log, 1}},
      {"math.sin", {Sin, 1}}, {"math.cos", {Cos, 1}}, {"math.invm", {StartDivision, 2}},
      {"math.rsqtm", {StartRoot, 1}}, {"dpas.8x", {Dpas, 3}},
      {"goto", {Goto, 0}}, {"goto.b", {Goto, 0}}, {"join", {Join, 0}}, {"jmpi", {Jump, 0}},
      {"send.ugm", {Send, 2}}, {"send.slm", {Send, 2}}, {"send.gtwy", {Send, 2}},
      {"nop", {Nop, 0}}, {"sync.nop", {Nop, 0}}, {"sync.allrd", {Nop, 0}},
      {"sync.allwr", {Nop, 0}}, {"sync.bar", {WaitAtBarrier, 0}}});
  // clang-format on
}

uint8_t readFlag(Scanner &text) {
  text.expect("f");
  uint64_t whole = text.number();
  text.expect(".");
  uint64_t half = whole * 2 + text.number();
  if (half >= 8)
    unknown("this flag register");
  return half;
}

/// Such as `(W&~f0.1)`.
void readPredicate(Scanner &text, Instruction &instruction) {
  if (!text.take("("))
    return;
  instruction.ignoresMask = text.take("W");
  if (!instruction.ignoresMask || text.take("&")) {
    instruction.predicate.inverted = text.take("~");
    instruction.flag = readFlag(text);
    instruction.predicate.kind = text.take(".any")   ? Predicate::Any
                                 : text.take(".all") ? Predicate::All
                                                     : Predicate::EachLane;
  }
  text.expect(")");
}

/// Such as `(16|M0) (lt)f0.0 (sat)`.
void readLanesAndCondition(Scanner &text, Instruction &instruction) {
  text.skipSpaces();
  if (!text.take("("))
    return;
  instruction.lanes = text.number();
  text.expect("|M");
  instruction.firstLane = text.number();
  text.expect(")");
  if (instruction.firstLane + instruction.lanes > mostLanes)
    unknown("so many lanes");
  text.skipSpaces();
  if (!text.rest.starts_with("(sat)") && text.take("(")) {
    using enum Condition;
    instruction.condition = named<Condition>(
        text.until(")"),
        {{"eq", Eq}, {"ne", Ne}, {"lt", Lt}, {"le", Le}, {"gt", Gt}, {"ge", Ge}, {"eo", EarlyOut}});
    text.expect(")");
    instruction.flag = readFlag(text);
    text.skipSpaces();
  }
  instruction.saturates = text.take("(sat)");
}

/// The tokens of `sync.allrd ($1,$4)`, where `null` is all of them.
uint32_t readTokens(Scanner &text) {
  text.skipSpaces();
  if (!text.take("("))
    return UINT32_MAX;
  uint32_t tokens = 0;
  while (text.take("$") || text.take(",$"))
    tokens |= 1U << text.number() % 32;
  return tokens;
}

Pipe pipeOf(const Instruction &instruction) {
  if (instruction.op == Op::Dpas)
    return Pipe::Matrix;
  if (instruction.op > Op::Dpas || instruction.op == Op::Nop)
    return Pipe::Other;
  if (isMath(instruction.op))
    return Pipe::Math;
  if (instruction.result.type == Type::DF || instruction.sources[0].type == Type::DF)
    return Pipe::Long;
  return isFloat(instruction.result.type) ? Pipe::Float : Pipe::Integer;
}

/// Such as `Compacted,I@2,$3.dst`.
void readOptions(Scanner text, Instruction &instruction) {
  Waits &waits = instruction.waits;
  for (; !text.rest.empty(); text.take(",")) {
    Scanner option{text.until(",")};
    if (option.take("$")) {
      uint32_t token = option.number() % 32;
      (option.take(".src") ? waits.sources : waits.results) |= 1U << token;
      if (!option.take(".dst") && !(waits.sources >> token & 1))
        waits.token = static_cast<int8_t>(token);
    } else if (option.rest.find('@') != option.rest.npos) {
      uint8_t own = 1U << static_cast<int>(instruction.pipe);
      waits.pipes = named<uint8_t>(option.until("@"),
                                   {{"F", 1}, {"I", 2}, {"L", 4}, {"M", 8}, {"A", 15}, {"", own}});
      option.expect("@");
      waits.distance = option.number();
    } else {
      named<bool>(option.rest, {{"Compacted", true}, {"Atomic", true}, {"EOT", true}});
    }
  }
}

class Decoder {
public:
  Decoder(const Labels &labels, uint32_t registers) : labels(labels), registers(registers) {}

  void decode(std::string_view line, Instruction &instruction) const {
    size_t slashes = line.find("// ");
    std::string_view comment = slashes == line.npos ? "" : line.substr(slashes + 3);
    Scanner whole{line.substr(0, slashes)};
    Scanner text{whole.until("{")};
    whole.take("{");

    readPredicate(text, instruction);
    std::string_view name = text.word();
    for (std::string_view stem : {"bfn.", "dpas.8x"})
      if (Scanner suffix{name}; suffix.take(stem)) {
        instruction.parameter = suffix.number();
        name = stem;
      }
    Form form = formOf(name);
    instruction.op = form.op;
    instruction.sourceCount = form.sources;
    if (name == "sync.allrd") {
      instruction.waits.sources = readTokens(text);
    } else if (name == "sync.allwr") {
      instruction.waits.results = readTokens(text);
    } else if (form.op != Op::Nop) {
      readLanesAndCondition(text, instruction);
      readOperands(text, comment, instruction);
    }
    instruction.pipe = pipeOf(instruction);
    readOptions({whole.until("}")}, instruction);
  }

private:
  uint32_t label(Scanner &text) const {
    auto found = labels.find(text.word());
    if (found == labels.end())
      unknown("this branch's target");
    return found->second;
  }

  void readOperands(Scanner &text, std::string_view comment, Instruction &instruction) const {
    switch (instruction.op) {
    case Op::WaitAtBarrier:
      named<bool>(text.word(), {{"0x0", true}, {"null", true}});
      break;
    case Op::Goto:
      instruction.next = label(text);
      instruction.target = label(text);
      break;
    case Op::Join:
    case Op::Jump:
      instruction.next = instruction.target = label(text);
      break;
    case Op::Send:
      instruction.message = decodeMessage(comment);
      for (Operand *operand :
           {&instruction.result, &instruction.sources[0], &instruction.sources[1]})
        *operand = decodeOperand(Scanner{text.word()}.until(":"), 1, registers);
      return; // The comment has said what the descriptors mean.
    default:
      instruction.result = decodeOperand(text.word(), instruction.lanes, registers);
      for (uint32_t index = 0; index < instruction.sourceCount; ++index)
        instruction.sources[index] = decodeOperand(text.word(), instruction.lanes, registers);
    }
    text.skipSpaces();
    text.expectEnd();
  }

  const Labels &labels;
  uint32_t registers;
};

std::string withSingleSpaces(std::string_view line) {
  std::string text;
  for (char letter : line)
    if (letter != ' ' || (!text.empty() && text.back() != ' '))
      text += letter;
  if (text.ends_with(' '))
    text.pop_back();
  return text;
}

} // namespace

Code decodeListing(std::string_view listing, uint32_t generalRegisters) {
  Code code;
  Labels labels;
  for (Scanner lines{listing}; !lines.rest.empty(); lines.take("\n")) {
    std::string_view line = lines.until("\n");
    if (line.starts_with('L'))
      labels[Scanner{line}.until(":")] = code.size();
    else if (std::string text = withSingleSpaces(line); !text.empty())
      code.emplace_back().text = std::move(text);
  }
  code.emplace_back().text = "the_end_of_the_code";

  Decoder decoder(labels, generalRegisters);
  for (Instruction &instruction : code) {
    try {
      decoder.decode(instruction.text, instruction);
      instruction.shortcut = shortcutFor(instruction);
    } catch (const Fault &fault) {
      instruction.op = Op::Unknown;
      instruction.whyUnknown = fault.text;
    }
  }
  return code;
}

} // namespace kgen::sim::xe2
