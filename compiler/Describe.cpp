#include "compiler/Describe.h"

#include "compiler/support/Error.h"
#include "dialects/plan/Conversions/PlanToLane/Entries.h"
#include "dialects/plan/Transforms/Workload.h"

using namespace mlir;
using kgen::row::Extent;

namespace kgen {
namespace {

int64_t bytesOf(row::TensorAttr tensor) {
  return tensor.getElementCount() * row::byteWidth(tensor.getStorage());
}

int64_t multiplyAddsOf(row::MatmulOp op) {
  return row::sizeOf(op) * row::shapeOf(op.getLhs()).back();
}

std::string summaryOf(Operation *op) {
  SmallVector<StringRef> outputs;
  op->walk([&](row::StoreOp store) {
    bool isOwn = store.getTensor().getRole() != row::Role::Workspace;
    if (StringRef name = isOwn ? store.getTensor().getName().getValue() : "workspace";
        !llvm::is_contained(outputs, name))
      outputs.push_back(name);
  });
  std::string names = llvm::join(outputs, ", ");
  if (auto gemm = dyn_cast<plan::GemmOp>(op)) {
    plan::ContractionOp contraction = gemm.getContraction();
    size_t riders = contraction.getRiders().size();
    return fmt::format(
        "split-K GEMM with {} in {} slices{} -> {}", contraction.getWeightName().str(),
        contraction.getSplit().getSlices(),
        riders ? fmt::format(" and {} further sum{}", riders, riders > 1 ? "s" : "") : "", names);
  }
  auto stage = cast<plan::StageOp>(op);
  return fmt::format("{} lane{} a token{} -> {}", stage.getLanes(), stage.getLanes() > 1 ? "s" : "",
                     stage.getParts() > 1 ? fmt::format(" in {} parts", stage.getParts()) : "",
                     names);
}

/// Counts what a stage moves, other than the rows in `cached`, which it adds to.
void addTraffic(Operation *stage, DenseSet<row::TensorAttr> &cached, Plan &plan) {
  stage->walk([&](Operation *op) {
    auto tensor = op->getAttrOfType<row::TensorAttr>("tensor");
    if (!tensor)
      return;
    if (auto lookup = dyn_cast<row::LookupOp>(op))
      plan.bytesPerToken += bytesOf(tensor) * row::sizeOf(lookup.getIds());
    bool isNew = cached.insert(tensor).second;
    if (tensor.getExtent() == Extent::PerToken && (isNew || isa<row::StoreOp>(op)))
      plan.bytesPerToken += bytesOf(tensor);
  });
}

int64_t nanosecondsOf(Operation *stage, const plan::Machine &machine) {
  plan::Workload work;
  work.add(stage);
  stage->walk([&](row::StoreOp store) { work.addStore(store.getTensor()); });
  stage->walk([&](plan::ContractionOp op) { work.operations += row::sizeOf(op.getWeights()); });
  // About three vector instructions a nanosecond.
  return 1 + work.operations / (3 * machine.subgroup);
}

} // namespace

CompiledKernel describeKernel(row::KernelOp kernel, const std::string &symbol) {
  CompiledKernel compiled;
  compiled.name = kernel.getKernelName();
  compiled.symbol = symbol.empty() ? compiled.name : symbol;
  compiled.doc = kernel.getDoc();
  for (NamedAttribute parameter : kernel.getParameters())
    compiled.parameters.emplace_back(parameter.getName().str(),
                                     cast<StringAttr>(parameter.getValue()).str());
  for (auto [tensor, doc] :
       llvm::zip(kernel.getDeclarations(), kernel.getTensorDocs().getAsValueRange<StringAttr>())) {
    compiled.tensors.push_back({tensor.getName().str(), doc.str(), tensor.getRole(),
                                tensor.getStorage(), tensor.getExtent(),
                                tensor.getShape().asArrayRef().vec()});
    if (tensor.isWritten())
      compiled.leastBytesPerToken += bytesOf(tensor);
  }
  kernel.walk([&](row::LoadOp load) {
    // Of a tensor that is only gathered from, a token needs only what it picks.
    int64_t picked = 0;
    for (OpOperand &use : load->getUses())
      picked += isa<row::GatherOp>(use.getOwner()) && use.getOperandNumber() == 0
                    ? row::sizeOf(use.getOwner()->getResult(0))
                    : row::sizeOf(load);
    int64_t bytes =
        std::min(picked, row::sizeOf(load)) * row::byteWidth(load.getTensor().getStorage());
    (load.getTensor().getExtent() == Extent::PerToken ? compiled.leastBytesPerToken
                                                      : compiled.leastSharedBytes) += bytes;
  });
  kernel.walk([&](row::MatmulOp op) { compiled.multiplyAddsPerToken += multiplyAddsOf(op); });
  return compiled;
}

Plan describePlan(plan::ScheduleOp schedule, ArrayRef<row::TensorAttr> tensors,
                  const plan::Machine &machine) {
  Plan described;
  described.schedule = schedule.getKnobs();
  described.maxTokens = schedule.getMaxTokens();
  described.workspaceBytesPerToken = schedule.getWorkspaceBytes();
  described.workspaceTokenMultiple = schedule.getTokenMultiple();
  for (row::TensorAttr tensor : tensors)
    described.alignments.push_back(row::byteWidth(tensor.getStorage()));

  for (auto op : schedule.getRegion().getOps<plan::LaunchOp>()) {
    Launch &launch = described.launches.emplace_back();
    launch.groupSize = machine.isGpu() ? op.getThreads() : 1;
    bool isChained = op.getChainedTokens() > 0;
    if (isChained)
      launch.grid.push_back({op.getChainedTokens(), 1});
    DenseSet<row::TensorAttr> cached;
    for (Operation &stage : *op.getBody()) {
      plan::Grid grid = plan::gridOf(&stage, machine);
      if (!isChained)
        launch.grid.push_back({grid.tokensPerTile, grid.groupsPerTile});
      launch.summary += (launch.summary.empty() ? ""
                         : isChained            ? "; then "
                                                : "; beside ") +
                        summaryOf(&stage);
      launch.nanosecondsPerToken += nanosecondsOf(&stage, machine);
      addTraffic(&stage, cached, described);
      if (auto gemm = dyn_cast<plan::GemmOp>(stage)) {
        described.bytesPerTile += plan::packedBytes(gemm.getContraction(), machine);
        described.weightTile = isChained ? op.getChainedTokens() : grid.tokensPerTile;
      }
    }
  }
  return described;
}

void describeEntry(func::FuncOp entry, ArrayRef<row::TensorAttr> tensors,
                   const plan::Machine &machine, Launch &launch, std::vector<int64_t> &alignments) {
  launch.entry = entry.getName();
  entry.walk([&](lane::ScratchOp op) {
    launch.localBytes += op.getCount() * lane::bytesOf(op.getElement());
  });
  if (!machine.isGpu())
    return;
  SmallVector<int64_t> widest = lane::widestAccesses(entry);
  size_t argument = 1;
  for (auto [tensor, alignment] : llvm::zip(tensors, alignments)) {
    if (tensor.getRole() != row::Role::Weight) // Always aligned, once packed.
      alignment = std::max(alignment, widest[argument]);
    argument +=
        tensor.getExtent() == Extent::PerToken || tensor.getExtent() == Extent::Table ? 2 : 1;
  }
}

void checkArguments(row::KernelOp kernel, Target target, const plan::Machine &machine) {
  int64_t count = 0;
  int64_t bytes = 0;
  auto add = [&](int64_t size) {
    ++count;
    bytes = llvm::alignTo(bytes, size) + size;
  };
  add(8);
  for (row::TensorAttr tensor : kernel.getDeclarations()) {
    add(tensor.getExtent() == Extent::Scalar && tensor.getValueType().getElementType().isF32() ? 4
                                                                                               : 8);
    if (tensor.getExtent() == Extent::PerToken || tensor.getExtent() == Extent::Table)
      add(8);
  }
  add(8);
  if (count <= machine.mostArguments && bytes <= machine.mostArgumentBytes)
    return;
  int64_t most = std::min(machine.mostArguments, machine.mostArgumentBytes / 8);
  throw InputError(fmt::format(
      "kernel '{}' has {} tensors, and so passes a limit of {}: its launches need {} arguments, "
      "and can take {}. A per-token tensor or a table is two of them. Join some tensors, or split "
      "the kernel",
      kernel.getKernelName().str(), kernel.getDeclarations().size(), nameOf(target), count, most));
}

void remarkOnPlainProducts(row::KernelOp kernel, std::vector<Remark> &remarks) {
  kernel.walk([&](row::MatmulOp op) {
    if (multiplyAddsOf(op) >= 1 << 15 && row::shapeOf(op.getLhs()).back() > 32)
      remarks.push_back({op.getLoc(),
                         "this '@' runs token by token, without matrix units. It becomes a "
                         "GEMM if it is outside any repeat, one side is declared as a 'weight', "
                         "and the other has at most 8 rows. The caller must pack a weight again "
                         "whenever it changes"});
  });
}

void remarkOnPlainStages(ModuleOp plans, const plan::Machine &machine,
                         std::vector<Remark> &remarks) {
  plans.walk([&](Operation *op) {
    if (isa<row::TopKOp, row::BestOp>(op) && !plan::usesPickLists(op, machine))
      remarks.push_back(
          {op->getLoc(), fmt::format("this topk searches its row once for each pick. The "
                                     "fast schedule takes up to {} picks among floats",
                                     plan::longestPickList)});
    else if (auto homes = op->getAttrOfType<ArrayAttr>(plan::homesAttribute);
             homes && llvm::any_of(homes.getAsRange<plan::HomeAttr>(), [](plan::HomeAttr home) {
               return home.getPlace() == plan::Place::Workspace;
             }))
      remarks.push_back({op->getLoc(), "this value is too large for local memory and too costly to "
                                       "compute again, so it passes through the workspace"});
  });
}

} // namespace kgen
