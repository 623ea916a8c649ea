// Prints lane functions for one lane as C++17 that a person can follow.
#include "codegen/Backend.h"
#include "codegen/ref/Expression.h"
#include "dialects/lane/IR/Lane.h"

using namespace mlir;

namespace kgen::codegen {
namespace ref {
namespace {

constexpr size_t longestInlined = 72;

/// The results must not depend on the engine's floating-point flags. A spec may also compare a
/// value with itself, or with a bound that it cannot pass.
constexpr const char *prologue = R"(#include <math.h>
#include <stdint.h>
#include <string.h>

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wtautological-compare"
#pragma GCC diagnostic ignored "-Wtype-limits"
#if defined(__clang__)
#pragma float_control(precise, on, push)
#pragma clang fp contract(off)
#else
#pragma GCC push_options
#pragma GCC optimize("no-fast-math", "fp-contract=off")
#endif
)";
constexpr const char *epilogue = R"(#if defined(__clang__)
#pragma float_control(pop)
#else
#pragma GCC pop_options
#endif
#pragma GCC diagnostic pop
)";

std::string parameterType(func::FuncOp function, unsigned number) {
  auto element = function.getArgAttrOfType<TypeAttr>(number, lane::elementAttribute);
  if (!element)
    return spellType(function.getArgumentTypes()[number]) + " ";
  return (function.getArgAttr(number, lane::constantAttribute) ? "const " : "") +
         spellType(element.getValue()) + " *";
}

class FunctionPrinter {
public:
  FunctionPrinter(func::FuncOp function, std::string &out) : function(function), out(out) {
    for (auto other : function->getParentOfType<ModuleOp>().getOps<func::FuncOp>())
      names.reserve(other.getName());
  }

  void print() {
    bool isEntry = function->hasAttr(lane::threadsAttribute);
    std::vector<std::string> parameters;
    for (BlockArgument argument : function.getArguments()) {
      parameters.push_back((argument.use_empty() ? "[[maybe_unused]] " : "") +
                           parameterType(function, argument.getArgNumber()) + name(argument, "x"));
    }
    if (isEntry) {
      group = names.claim("token");
      parameters.push_back("[[maybe_unused]] int32_t " + group);
    }
    line(fmt::format("inline {} {}({}{}) {{",
                     isEntry ? "void" : spellType(function.getResultTypes()[0]),
                     function.getName().str(), isEntry ? "\n    " : "",
                     llvm::join(parameters, isEntry ? ",\n    " : ", ")));
    printBlock(function.front(), {});
    line("}\n");
  }

private:
  void line(const std::string &text) { out += std::string(2 * depth, ' ') + text + "\n"; }

  std::string name(Value value, StringRef otherwise) {
    auto given = dyn_cast<NameLoc>(value.getLoc());
    return (expressions[value] = {names.claim(given ? given.getName().getValue() : otherwise)})
        .text;
  }

  Expression use(Value value) {
    pending.remove(value);
    return expressions.lookup(value);
  }

  void declare(Value value, const std::string &text) {
    std::string type = isa<LLVM::LLVMPointerType>(value.getType())
                           ? "auto *"
                           : "const " + spellType(value.getType()) + " ";
    line(fmt::format("{}{} = {};", type, name(value, "t"), text));
  }

  /// A short expression with one use, close by, is written there.
  void define(Value value, const Expression &expression) {
    bool isTrivial = value.getDefiningOp()->getNumOperands() == 0;
    bool isInlined = value.hasOneUse() &&
                     value.user_begin()->getBlock() == value.getParentBlock() &&
                     !isa<NameLoc>(value.getLoc()) && expression.text.size() <= longestInlined;
    if (!isTrivial && !isInlined) {
      declare(value, expression.text);
      return;
    }
    expressions[value] = expression;
    if (!isTrivial)
      pending.insert(value);
  }

  /// What is still waiting for its use must be computed before anything changes.
  void settlePending() {
    for (Value value : pending.takeVector())
      declare(value, expressions.lookup(value).text);
  }

  template <class Access>
  std::string element(Access op) {
    std::string index = use(op.getOffset()).text;
    if (op.getDisplacement() != 0)
      index = (index == "0" ? "" : use(op.getOffset()).asOperand() + " + ") +
              std::to_string(op.getDisplacement());
    return fmt::format("{}[{}]", use(op.getPointer()).text, index);
  }

  void printAdvance(lane::AdvanceOp op) {
    std::string moved = use(op.getPointer()).text + " + " + use(op.getCount()).asOperand();
    if (op.getScale() != lane::bytesOf(op.getElement()))
      moved = fmt::format("reinterpret_cast<{} *>({})", spellType(op.getElement()), moved);
    if (auto base = dyn_cast<NameLoc>(op.getPointer().getLoc()))
      op->setLoc(
          NameLoc::get(StringAttr::get(op.getContext(), base.getName().getValue() + "_row")));
    declare(op, moved);
  }

  template <class Access>
  void printStore(Access op, std::string_view sign, Value value) {
    std::string assignment = fmt::format("{} {} {};", element(op), sign, use(value).text);
    std::string mask = use(op.getMask()).text;
    settlePending();
    line(mask == "true" ? assignment : fmt::format("if ({}) {}", mask, assignment));
  }

  std::vector<std::string> declareResults(Operation *op, ValueRange initial) {
    std::vector<std::string> variables;
    for (OpResult result : op->getResults()) {
      std::string first =
          initial.empty() ? "{}" : " = " + use(initial[result.getResultNumber()]).text;
      variables.push_back(name(result, "carried"));
      line(fmt::format("{}{} {}{};", result.use_empty() ? "[[maybe_unused]] " : "",
                       spellType(result.getType()), variables.back(), first));
    }
    settlePending();
    return variables;
  }

  void printFor(scf::ForOp op) {
    std::vector<std::string> variables = declareResults(op, op.getInitArgs());
    for (auto [argument, variable] : llvm::zip(op.getRegionIterArgs(), variables))
      expressions[argument] = {variable};
    line(fmt::format("for (int32_t {0} = {1}; {0} < {2}; ++{0}) {{",
                     name(op.getInductionVar(), "i"), use(op.getLowerBound()).text,
                     use(op.getUpperBound()).text));
    printBlock(*op.getBody(), variables);
    line("}");
  }

  void printIf(scf::IfOp op) {
    std::vector<std::string> variables = declareResults(op, {});
    line(fmt::format("if ({}) {{", use(op.getCondition()).text));
    printBlock(*op.thenBlock(), variables);
    if (op.elseBlock()) {
      line("} else {");
      printBlock(*op.elseBlock(), variables);
    }
    line("}");
  }

  void printOp(Operation *any) {
    auto operands = [&] {
      return llvm::map_to_vector(any->getOperands(), [&](Value v) { return use(v); });
    };
    TypeSwitch<Operation *>(any)
        .Case([&](lane::GroupOp op) { define(op, {group}); })
        .Case([&](lane::ScratchOp op) {
          line(fmt::format("{} {}[{}] = {{}};", spellType(op.getElement()), name(op, "kept"),
                           op.getCount()));
        })
        .Case([&](lane::AdvanceOp op) { printAdvance(op); })
        .Case([&](lane::LoadOp op) { define(op.getResult(0), {element(op)}); })
        .Case([&](lane::StoreOp op) { printStore(op, "=", op.getValues()[0]); })
        .Case([&](lane::AccumulateOp op) { printStore(op, "+=", op.getValue()); })
        .Case([&](scf::ForOp op) { printFor(op); })
        .Case([&](scf::IfOp op) { printIf(op); })
        .Case([&](func::CallOp op) {
          auto texts = llvm::map_to_vector(operands(), [](const Expression &x) { return x.text; });
          define(op.getResult(0),
                 {fmt::format("{}({})", op.getCallee().str(), llvm::join(texts, ", "))});
        })
        .Default([&](Operation *op) { define(op->getResult(0), spell(op, operands())); });
  }

  void printBlock(Block &block, ArrayRef<std::string> variables) {
    ++depth;
    for (Operation &op : block.without_terminator())
      printOp(&op);
    auto results = llvm::map_to_vector(block.getTerminator()->getOperands(),
                                       [&](Value v) { return use(v).text; });
    if (isa<func::ReturnOp>(block.getTerminator()) && !results.empty())
      line(fmt::format("return {};", results.front()));
    // Several variables change at once, so each new value is computed before any is assigned.
    for (auto [variable, result] : llvm::zip(variables, results)) {
      if (variables.size() > 1) {
        std::string next = names.claim("next");
        line(fmt::format("const auto {} = {};", next, std::exchange(result, next)));
      }
    }
    for (auto [variable, result] : llvm::zip(variables, results))
      if (variable != result)
        line(fmt::format("{} = {};", variable, result));
    --depth;
  }

  func::FuncOp function;
  std::string &out;
  Names names;
  std::string group;
  size_t depth = 0;
  DenseMap<Value, Expression> expressions;
  llvm::SetVector<Value> pending;
};

std::string printEntry(func::FuncOp function, const std::string &space) {
  SmallVector<std::string> arguments;
  for (unsigned number = 0; number < function.getNumArguments(); ++number)
    arguments.push_back(fmt::format("{}::argument<{}>(slots + {})", space,
                                    StringRef(parameterType(function, number)).rtrim().str(),
                                    number));
  return fmt::format("extern \"C\" __attribute__((visibility(\"hidden\"))) void\n"
                     "{0}(const uint64_t *slots, int64_t first, int64_t end) {{\n"
                     "  for (int64_t token = first; token < end; ++token)\n"
                     "    {1}::{0}(\n        {2},\n        static_cast<int32_t>(token));\n}}\n\n",
                     function.getName().str(), space, llvm::join(arguments, ",\n        "));
}

std::string printModule(ModuleOp module) {
  auto entries = llvm::filter_to_vector(module.getOps<func::FuncOp>(), [](func::FuncOp function) {
    return function->hasAttr(lane::threadsAttribute);
  });
  std::string space = entries.front().getName().str() + "_body";
  std::string out = fmt::format("{}\nnamespace {} {{\n\n{}", prologue, space, primitives);
  out += "template <class T> T argument(const uint64_t *slot) {\n"
         "  T value;\n  memcpy(&value, slot, sizeof value);\n  return value;\n}\n\n";
  for (auto function : module.getOps<func::FuncOp>())
    FunctionPrinter(function, out).print();
  out += fmt::format("}} // namespace {}\n\n", space);
  for (func::FuncOp entry : entries)
    out += printEntry(entry, space);
  return out + epilogue;
}

} // namespace
} // namespace ref

std::vector<Backend> refBackends() {
  return {{.target = Target::Ref,
           .variant = "ref",
           .facts = "local_bytes = 131072, features = libm|calls|lockstep",
           .policy = {.optimizes = false,

                      .topk = {.longestList = 0},
                      // It would rather be slow than ask for a large workspace.
                      .keeping = {.mostReplicated = 1,
                                  .mostSpread = 0,
                                  .registersEach = 1,
                                  .mostNamed = 1024,
                                  .worthWorkspace = 5000},
                      .sweeps = {.mostRows = 1}},
           .scheduler = std::make_shared<Scheduler>(),
           .generate = [](ModuleOp module, CodeForm) { return ref::printModule(module); }}};
}

} // namespace kgen::codegen
