// kgen explain: how a kernel will run, and what the device's compiler made of it.
#include "compiler/emit/Descriptor.h"
#include "compiler/support/Error.h"
#include "tools/kgen/Commands.h"
#include "tools/kgen/Json.h"
#include "tools/kgen/Session.h"
#include "tools/kgen/VendorTools.h"

#include <fmt/format.h>

namespace kgen {
namespace json = llvm::json;
namespace {

struct ExplainOptions {
  SpecOptions specs;
  ScheduleOptions scheduling;
  std::vector<std::string> targets;
  std::string xpuDevice = "bmg";
  std::string cudaDevice = "sm_90";
  bool json = false;
};

/// A variant's entries, as a device's compiler sees them.
struct Inspection {
  std::string source; ///< Where the figures come from, or why there are none.
  std::map<std::string, EntryStatistics> entries;

  const EntryStatistics *find(const Launch &launch) const {
    auto found = entries.find(launch.entry);
    return found == entries.end() ? nullptr : &found->second;
  }
};

bool isGpu(Target target) { return target == Target::Xpu || target == Target::Cuda; }

Inspection inspect(const Variant &variant, const ExplainOptions &options) {
  if (!isGpu(variant.target))
    return {};
  const std::string &device =
      variant.target == Target::Xpu ? options.xpuDevice : options.cudaDevice;
  try {
    return {"compiled for " + device, entryStatistics(variant, device)};
  } catch (const std::runtime_error &error) { // The plans are still worth showing.
    return {error.what(), {}};
  }
}

std::string describeLoads(const EntryStatistics &entry) {
  std::vector<std::string> parts;
  for (auto [bytes, count] : llvm::reverse(entry.loads))
    parts.push_back(fmt::format("{} of {} bytes a lane", count, bytes));
  for (auto [bytes, count] : llvm::reverse(entry.blockLoads))
    parts.push_back(fmt::format("{} of {} bytes a subgroup", count, bytes));
  return parts.empty() ? "none" : llvm::join(parts, ", ");
}

void printLaunch(const Launch &launch, Target target, const Inspection &inspection) {
  llvm::SmallVector<std::string> grid;
  for (const GridPart &part : launch.grid)
    grid.push_back(part.tokensPerTile == 0
                       ? std::to_string(part.groupsPerTile)
                       : (part.groupsPerTile == 1 ? "" : fmt::format("{} * ", part.groupsPerTile)) +
                             (part.tokensPerTile == 1
                                  ? "T"
                                  : fmt::format("ceil(T / {})", part.tokensPerTile)));
  fmt::print("      launch {}: {}\n        {} groups", launch.entry, launch.summary,
             fmt::join(grid, " + "));
  if (!isGpu(target))
    return fmt::print("\n");
  fmt::print(" of {} threads, local memory {} bytes\n", launch.groupSize, launch.localBytes);
  const EntryStatistics *entry = inspection.find(launch);
  if (!entry)
    return fmt::print("        registers, spills, instructions and loads: unknown\n");
  fmt::print(
      "        {} registers, spills {} bytes, scratch {} bytes, {} instructions ({} matrix)\n"
      "        loads: {}\n",
      entry->registers, entry->spillBytes, entry->scratchBytes, entry->instructions,
      entry->matrixInstructions, describeLoads(*entry));
}

void printPlan(const CompiledKernel &kernel, const Plan &plan, size_t index) {
  fmt::print("    plan {}, {}: {}, {} {}\n", index, plan.schedule,
             plan.maxTokens == anyTokenCount ? "any T" : fmt::format("T <= {}", plan.maxTokens),
             plan.launches.size(), plan.launches.size() == 1 ? "launch" : "launches");
  std::vector<std::string> needs;
  for (auto [tensor, bytes] : llvm::zip(kernel.tensors, plan.alignments))
    if (tensor.role != row::Role::Weight && needsAlignment(tensor, bytes))
      needs.push_back(fmt::format("{} to {}{}", tensor.name, bytes,
                                  tensor.isStrided ? " with a last stride of 1" : ""));
  if (!needs.empty())
    fmt::print("      needs alignment, in bytes: {}\n", fmt::join(needs, ", "));
  fmt::print("      moves {} bytes a token", plan.bytesPerToken);
  if (plan.bytesPerTile)
    fmt::print(", and {} bytes for each tile of {}", plan.bytesPerTile, plan.weightTile);
  fmt::print("; workspace {} bytes a token\n", plan.workspaceBytesPerToken);
}

void printPrediction(const Prediction &each) {
  fmt::print("      predicted on {} at T={}: {:.2f} us, bound by {}; floor {:.2f} us\n",
             each.device, each.tokens, each.microseconds, each.bound, each.floorMicroseconds);
}

void printKernel(const Spec &spec, row::KernelOp op, const CompiledKernel &kernel,
                 const CompileOptions &compiling, const ExplainOptions &options) {
  fmt::print("{}\n  at least {} bytes and {} multiply-adds a token, and {} bytes a call\n",
             signatureOf(op), kernel.leastBytesPerToken, kernel.multiplyAddsPerToken,
             kernel.leastSharedBytes);
  if (kernel.member && !kernel.member->sizes.empty())
    fmt::print("  bytes and operations are those at the upper end of each range, and times at a "
               "quarter of it\n");
  if (kernel.member)
    for (const std::string &message : llvm::make_second_range(kernel.member->checks))
      fmt::print("  a call checks: {}\n", message);
  for (const Variant &variant : kernel.variants) {
    Inspection inspection = inspect(variant, options);
    fmt::print("\n  {}, variant {}{}\n", nameOf(variant.target), variant.name,
               inspection.source.empty() ? "" : " (" + inspection.source + ")");
    for (const Packing &packing : variant.packings)
      fmt::print("    {} packs into {} bytes\n", kernel.tensors[packing.tensor].name,
                 packing.bytes);
    auto predictions = predict(op, variant, compiling);
    for (auto [index, plan] : llvm::enumerate(variant.plans)) {
      printPlan(kernel, plan, index);
      llvm::for_each(predictions[index], printPrediction);
      for (const Launch &launch : plan.launches)
        printLaunch(launch, variant.target, inspection);
    }
  }
  for (const Remark &remark : kernel.remarks)
    fmt::print("\n{}\n", spec.render(remark.location, "remark", remark.text));
  fmt::print("\n");
}

json::Object histogram(const std::map<int64_t, int64_t> &counts) {
  json::Object object;
  for (auto [bytes, count] : counts)
    object[std::to_string(bytes)] = count;
  return object;
}

json::Value toJson(const Launch &launch, const Inspection &inspection) {
  json::Value compiled = nullptr;
  if (const EntryStatistics *entry = inspection.find(launch))
    compiled = json::Object{
        {"registers", entry->registers},       {"local_bytes", entry->localBytes},
        {"spill_bytes", entry->spillBytes},    {"scratch_bytes", entry->scratchBytes},
        {"instructions", entry->instructions}, {"matrix_instructions", entry->matrixInstructions},
        {"loads", histogram(entry->loads)},    {"block_loads", histogram(entry->blockLoads)}};
  json::Array grid;
  for (const GridPart &part : launch.grid)
    grid.push_back(json::Object{{"tokens_per_tile", part.tokensPerTile},
                                {"groups_per_tile", part.groupsPerTile}});
  return json::Object{{"entry", launch.entry},
                      {"grid", std::move(grid)},
                      {"summary", launch.summary},
                      {"group_size", launch.groupSize},
                      {"compiled", std::move(compiled)}};
}

json::Value toJson(const Plan &plan, llvm::ArrayRef<Prediction> predictions,
                   const Inspection &inspection) {
  json::Array predicted;
  for (const Prediction &each : predictions)
    predicted.push_back(json::Object{{"device", each.device},
                                     {"tokens", each.tokens},
                                     {"microseconds", each.microseconds},
                                     {"floor_microseconds", each.floorMicroseconds},
                                     {"bound", each.bound}});
  json::Array launches;
  for (const Launch &launch : plan.launches)
    launches.push_back(toJson(launch, inspection));
  return json::Object{
      {"schedule", plan.schedule},
      {"max_tokens", plan.maxTokens == anyTokenCount ? json::Value(nullptr) : plan.maxTokens},
      {"bytes_per_token", plan.bytesPerToken},
      {"bytes_per_tile", plan.bytesPerTile},
      {"tokens_per_tile", plan.weightTile},
      {"workspace_bytes_per_token", plan.workspaceBytesPerToken},
      {"predicted", std::move(predicted)},
      {"launches", std::move(launches)}};
}

void appendJson(const Spec &spec, row::KernelOp op, const CompiledKernel &kernel,
                const CompileOptions &compiling, const ExplainOptions &options, json::Array &list) {
  json::Array remarks;
  for (const Remark &remark : kernel.remarks)
    remarks.push_back(spec.render(remark.location, "remark", remark.text));
  for (const Variant &variant : kernel.variants) {
    Inspection inspection = inspect(variant, options);
    json::Array plans;
    for (auto [plan, predictions] : llvm::zip(variant.plans, predict(op, variant, compiling)))
      plans.push_back(toJson(plan, predictions, inspection));
    list.push_back(json::Object{{"kernel", kernel.name},
                                {"parameters", parametersOf(kernel)},
                                {"target", nameOf(variant.target)},
                                {"variant", variant.name},
                                {"least_bytes_per_token", kernel.leastBytesPerToken},
                                {"least_shared_bytes", kernel.leastSharedBytes},
                                {"multiply_adds_per_token", kernel.multiplyAddsPerToken},
                                {"schedules", candidateSchedules(op, variant.target)},
                                {"remarks", json::Array(remarks)},
                                {"plans", std::move(plans)}});
  }
}

void explain(const ExplainOptions &options) {
  Session session(options.specs, options.scheduling);
  json::Array list;
  for (const Spec &spec : session.specs()) {
    for (row::KernelOp op : spec.kernels()) {
      CompileOptions compiling = session.compileOptions(op, targetsNamed(options.targets));
      CompiledKernel kernel = session.compile(op, compiling);
      llvm::erase_if(kernel.variants, [&](const Variant &v) { return !session.wants(v); });
      if (options.json)
        appendJson(spec, op, kernel, compiling, options, list);
      else
        printKernel(spec, op, kernel, compiling, options);
    }
  }
  if (options.json)
    printJson(std::move(list));
}

} // namespace

void addExplainCommand(Command kgen) {
  Command command =
      kgen.subcommand("explain", "Show plans, predicted times, bytes moved and spills");
  ExplainOptions &options = command.runs(explain);
  command.option("-t,--target", "TARGETS", options.targets, "Of xpu, cpu, cuda, ref (default: all)")
      .commaSeparated()
      .oneOf(targetNames());
  options.specs.declare(command);
  command.option("--xpu-device", "NAME", options.xpuDevice, "For ocloc (default: bmg)");
  command.option("--cuda-device", "NAME", options.cudaDevice, "For ptxas (default: sm_90)");
  command.flag("--json", options.json, "Print a JSON list");
  options.scheduling.declare(command);
  command.example("kgen explain gate.kgen -t xpu");
}

} // namespace kgen
