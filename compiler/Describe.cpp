#include "compiler/Describe.h"

#include "compiler/support/Error.h"
#include "dialects/plan/Transforms/Workload.h"
#include "dialects/row/IR/TokenDependence.h"

#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/xxhash.h"
#include <numeric>

using namespace mlir;
using kgen::row::Extent;

namespace kgen {
namespace {

int64_t bytesOf(row::TensorAttr tensor, int64_t elements) {
  bool sharesBytes = tensor != tensor.inBytes();
  return sharesBytes ? elements / 2 : elements * row::byteWidth(tensor.getStorage());
}

int64_t bytesOf(row::TensorAttr tensor) { return bytesOf(tensor, tensor.getElementCount()); }

int64_t multiplyAddsOf(row::MatmulOp op) {
  return row::sizeOf(op) * row::shapeOf(op.getLhs()).back();
}

std::string summaryOf(Operation *op) {
  SmallVector<StringRef> outputs;
  DenseSet<row::TensorAttr> stored;
  op->walk([&](Operation *inner) {
    if (isa<row::StoreOp, row::ScanOp>(inner))
      stored.insert(inner->getAttrOfType<row::TensorAttr>("tensor"));
  });
  for (row::TensorAttr tensor : op->getParentOfType<plan::KernelOp>().getDeclarations())
    if (stored.erase(tensor))
      outputs.push_back(tensor.getName());
  if (!stored.empty())
    outputs.insert(outputs.begin(), "workspace");
  std::string names = llvm::join(outputs, ", ");
  if (auto gemm = dyn_cast<plan::GemmOp>(op)) {
    plan::ContractionOp contraction = gemm.getContraction();
    int64_t sums = contraction.getSideSumCount();
    row::TensorAttr weight =
        contraction.getWeights().getDefiningOp<plan::PackedLoadOp>().getWeight();
    return fmt::format("split-K GEMM with {} in {} slices{} -> {}", weight.getName().str(),
                       contraction.getSplitAttr().getSlices(),
                       sums ? fmt::format(" and {} further sum{}", sums, sums > 1 ? "s" : "") : "",
                       names);
  }
  auto stage = cast<plan::StageOp>(op);
  std::string each = stage.getFills()            ? "for a row of the table"
                     : stage.getRowTokens() == 0 ? "for all tokens"
                     : stage.getRowTokens() == 1
                         ? "a token"
                         : fmt::format("for {} tokens", stage.getRowTokens());
  return fmt::format(
      "{} lane{} {}{} -> {}", stage.getLanes(), stage.getLanes() > 1 ? "s" : "", each,
      stage.getParts() > 1 ? fmt::format(" in {} parts", stage.getParts()) : "", names);
}

/// Counts what a stage moves, other than the rows in `cached`, which it adds to.
void addTraffic(Operation *stage, DenseSet<row::TensorAttr> &cached, Plan &plan) {
  int64_t tokensOfRow = isa<plan::StageOp>(stage) ? cast<plan::StageOp>(stage).getRowTokens() : 1;
  stage->walk([&](Operation *op) {
    auto tensor = op->getAttrOfType<row::TensorAttr>("tensor");
    if (!tensor || tokensOfRow == 0)
      return;
    auto store = dyn_cast<row::StoreOp>(op);
    if (isa<row::LookupOp>(op) || (store && !store.isWhole())) {
      plan.bytesPerToken +=
          row::sizeOf(op->getResult(0)) * row::byteWidth(tensor.getStorage()) / tokensOfRow;
      return;
    }
    bool isNew = cached.insert(tensor).second;
    if (tensor.getExtent() == Extent::PerToken && (isNew || store))
      plan.bytesPerToken += bytesOf(tensor);
  });
}

Plan describePlan(plan::ScheduleOp schedule) {
  plan::TargetAttr target = plan::targetOf(schedule);
  Plan described;
  described.schedule = schedule.getLabel();
  described.maxTokens = schedule.getMaxTokens();
  described.workspaceBytesPerToken = schedule.getWorkspaceBytes();
  described.workspaceTokenMultiple = schedule.getTokenMultiple();
  // Twice as many rows as there are blocks are at least one more.
  if (int64_t block = schedule.getBlockTokens()) {
    described.workspaceBytesPerToken += llvm::divideCeilSigned(2 * schedule.getBlockBytes(), block);
    described.workspaceTokenMultiple = std::lcm(described.workspaceTokenMultiple, block);
  }
  for (row::TensorAttr tensor : schedule.getParentOp().getDeclarations())
    if (tensor.getRole() != row::Role::Size)
      described.alignments.push_back(tensor.isStrided() ? 0 : row::byteWidth(tensor.getStorage()));

  for (auto op : schedule.getOps<plan::LaunchOp>()) {
    Launch &launch = described.launches.emplace_back();
    launch.groupSize = target.has(plan::Feature::Lockstep) ? 1 : op.getThreads();
    launch.overlapsPrevious = op.getOverlaps();
    bool isFused = op.getFusedTokens() > 0;
    // Clusters stay until the tokens run out.
    if (op.getClusters() > 0)
      launch.grid.push_back({INT32_MAX, op.getClusters() * op.getFusedTokens()});
    else if (isFused)
      launch.grid.push_back({op.getFusedTokens(), 1});
    DenseSet<row::TensorAttr> cached;
    for (Operation &stage : *op.getBody()) {
      plan::Grid grid = plan::gridOf(&stage);
      if (!isFused)
        launch.grid.push_back({grid.tokensPerTile, grid.groupsPerTile});
      launch.summary += (launch.summary.empty() ? ""
                         : isFused              ? "; then "
                                                : "; beside ") +
                        summaryOf(&stage);
      // About three vector instructions a nanosecond.
      launch.nanosecondsPerToken +=
          1 + plan::Workload(&stage).operations / (3 * target.getSubgroup());
      addTraffic(&stage, cached, described);
      if (auto gemm = dyn_cast<plan::GemmOp>(stage)) {
        described.bytesPerTile += gemm.getContraction().getPacking().getBytes();
        described.weightTile = isFused ? launch.grid.front().tokensPerTile : grid.tokensPerTile;
      }
    }
  }
  return described;
}

Packing describePacking(plan::PackOp pack, Target target) {
  plan::KernelOp kernel = pack.getParentOp();
  SmallVector<row::TensorAttr> tensors = kernel.getDeclarations();
  size_t index = llvm::find(tensors, pack.getWeight()) - tensors.begin();
  uint64_t layout =
      llvm::xxh3_64bits(fmt::format("{} {} {} {} {}", KGEN_VERSION, kernel.getKernelName().str(),
                                    index, static_cast<int>(target), textOf(pack)));
  return {index, "", pack.getGroups(), pack.getThreads(), pack.getBytes(), layout | 1};
}

void describeEntry(func::FuncOp entry, ArrayRef<row::TensorAttr> tensors, Launch &launch,
                   Plan &plan) {
  launch.entry = entry.getName();
  entry.walk([&](lane::ScratchOp op) {
    launch.localBytes += op.getCount() * lane::bytesOf(op.getElement());
  });
  bool mindsAlignment = plan::targetOf(entry).has(plan::Feature::AlignedAccess);
  for (auto [number, argument, assumed] :
       llvm::enumerate(row::argumentsOf(tensors), lane::assumedAlignments(entry))) {
    if (argument.kind != row::Argument::Kind::Pointer)
      continue;
    int64_t &alignment = plan.alignments[llvm::find(tensors, argument.tensor) - tensors.begin()];
    if (entry.getArgAttr(number, lane::contiguousAttribute))
      alignment = std::max(alignment, row::byteWidth(argument.tensor.getStorage()));
    if (mindsAlignment && assumed > 1)
      alignment = std::max(alignment, assumed);
  }
}

TensorInfo describeTensor(row::TensorAttr declared, StringRef doc, row::CaseAttr member) {
  row::TensorAttr tensor = declared.inBytes();
  TensorInfo info{tensor.getName().str(), doc.str(),          tensor.getRole(),
                  declared.getStorage(),  tensor.getExtent(), tensor.getShape().asArrayRef().vec()};
  info.isStrided = tensor.isStrided();
  info.isOptional = tensor.isOptional();
  if (tensor.getLengths())
    for (auto length : tensor.getLengths().getAsRange<row::SizeAttr>())
      info.lengths.push_back(
          {length.isConstant() ? -1 : static_cast<int32_t>(member.getSizes()[length.getSlot()]),
           length.getMultiple()});
  return info;
}

CaseInfo describeCase(row::KernelOp kernel) {
  row::CaseAttr member = kernel.getMemberAttr();
  CaseInfo info;
  info.number = member.getNumber();
  for (auto each : member.getParameters().getAsRange<row::ParameterAttr>())
    info.parameters.push_back({each.getName().str(), each.getBuilt().str(),
                               static_cast<kgen_parameter_kind>(each.getKind()), each.getLeast(),
                               each.getMost(), int32_t(each.getTensor()), int32_t(each.getAxis()),
                               int32_t(each.getOrder())});
  for (ArrayRef<int64_t> rest = member.getSteps(); !rest.empty(); rest = rest.drop_front(3))
    info.steps.push_back({static_cast<kgen_operation>(rest[0]), rest[1], rest[2]});
  for (auto [step, message] : llvm::zip(member.getChecks().asArrayRef(),
                                        member.getMessages().getAsValueRange<StringAttr>()))
    info.checks.emplace_back(step, message);
  llvm::append_range(info.sizes, member.getSizes().asArrayRef());
  DenseSet<row::TensorAttr> dependent = row::findBatchDependentOutputs(kernel);
  for (row::TensorAttr tensor : kernel.getDeclarations())
    if (dependent.contains(tensor))
      info.dependOnBatch.push_back(tensor.getName().str());
  return info;
}

void countLeastWork(row::KernelOp kernel, CompiledKernel &compiled) {
  DenseSet<Value> perToken = row::findPerTokenValues(kernel);
  auto add = [&](Value moved, row::TensorAttr tensor, int64_t elements) {
    (perToken.contains(moved) ? compiled.leastBytesPerToken : compiled.leastSharedBytes) +=
        bytesOf(tensor, elements);
  };
  kernel.walk([&](Operation *any) {
    TypeSwitch<Operation *>(any)
        .Case<row::StoreOp, row::LookupOp>(
            [&](auto op) { add(op, op.getTensor(), row::sizeOf(op)); })
        .Case([&](row::MatmulOp op) { compiled.multiplyAddsPerToken += multiplyAddsOf(op); })
        .Case([&](row::LoadOp load) {
          // Of a tensor that is only gathered from or sliced, a token needs only what it picks.
          int64_t picked = 0;
          for (OpOperand &use : load->getUses())
            picked += isa<row::GatherOp, row::ViewOp>(use.getOwner()) && use.getOperandNumber() == 0
                          ? row::sizeOf(use.getOwner()->getResult(0))
                          : row::sizeOf(load);
          add(load, load.getTensor(), std::min(picked, row::sizeOf(load)));
        });
  });
}

} // namespace

std::string textOf(Operation *op) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  op->print(stream, OpPrintingFlags().useLocalScope().assumeVerified());
  return text + "\n";
}

CompiledKernel describeKernel(row::KernelOp kernel, const std::string &symbol) {
  CompiledKernel compiled;
  compiled.name = kernel.getKernelName();
  compiled.symbol = symbol.empty() ? compiled.name : symbol;
  compiled.doc = kernel.getDoc();
  for (NamedAttribute parameter : kernel.getParameters())
    compiled.parameters.emplace_back(parameter.getName().str(),
                                     cast<StringAttr>(parameter.getValue()).str());
  row::CaseAttr member = kernel.getMemberAttr();
  for (auto [tensor, doc] :
       llvm::zip(kernel.getDeclarations(), kernel.getTensorDocs().getAsValueRange<StringAttr>()))
    if (tensor.getRole() != row::Role::Size)
      compiled.tensors.push_back(describeTensor(tensor, doc, member));
  if (member) {
    compiled.member = describeCase(kernel);
    for (auto [tensor, spelling] :
         llvm::zip(compiled.tensors, member.getDeclarations().getAsValueRange<StringAttr>()))
      tensor.spelling = spelling;
  }
  countLeastWork(kernel, compiled);
  return compiled;
}

Variant describeVariant(plan::KernelOp kernel, const codegen::Backend &backend) {
  Variant variant{
      .target = backend.target, .name = backend.variant, .requirement = backend.requirement};
  for (auto schedule : kernel.getOps<plan::ScheduleOp>())
    variant.plans.push_back(describePlan(schedule));
  for (auto pack : kernel.getOps<plan::PackOp>())
    variant.packings.push_back(describePacking(pack, backend.target));
  return variant;
}

void describeEntries(ModuleOp module, ArrayRef<row::TensorAttr> tensors, Variant &variant) {
  SmallVector<std::pair<Launch *, Plan *>> launches;
  for (Plan &plan : variant.plans)
    for (Launch &launch : plan.launches)
      launches.emplace_back(&launch, &plan);
  auto packing = variant.packings.begin();
  for (auto entry : module.getOps<func::FuncOp>()) {
    if (entry->hasAttr(lane::packsAttribute))
      packing++->entry = entry.getName();
    else if (auto served = entry->getAttrOfType<DenseI64ArrayAttr>(lane::launchesAttribute))
      for (int64_t number : served.asArrayRef())
        describeEntry(entry, tensors, *launches[number].first, *launches[number].second);
  }
  llvm::erase_if(variant.plans,
                 [](const Plan &plan) { return plan.launches.front().entry.empty(); });
}

void checkArguments(row::KernelOp kernel, const codegen::Backend &backend) {
  int64_t count = 0;
  int64_t bytes = 0;
  for (auto [kind, tensor, axis] : row::argumentsOf(kernel.getDeclarations())) {
    int64_t size =
        kind == row::Argument::Kind::Value && row::factsOf(tensor.getStorage()).isFloat ? 4 : 8;
    ++count;
    bytes = llvm::alignTo(bytes, size) + size;
  }
  if (count <= backend.mostArguments && bytes <= backend.mostArgumentBytes)
    return;
  int64_t most = std::min(backend.mostArguments, backend.mostArgumentBytes / 8);
  throw InputError(fmt::format(
      "kernel '{}' has {} tensors, and so passes a limit of {}: its launches need {} arguments, "
      "and can take {}. A per-token tensor or a table is two of them. Join some tensors, or split "
      "the kernel",
      kernel.getKernelName().str(), kernel.getDeclarations().size(), nameOf(backend.target), count,
      most));
}

} // namespace kgen
