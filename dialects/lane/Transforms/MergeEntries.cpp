#include "dialects/lane/Transforms/Passes.h"

using namespace mlir;

namespace kgen::lane {
#define GEN_PASS_DEF_MERGEENTRIES
#include "dialects/lane/Transforms/Passes.h.inc"

namespace {

bool haveSameBody(func::FuncOp a, func::FuncOp b) {
  return a.getArgAttrsAttr() == b.getArgAttrsAttr() &&
         a->getDiscardableAttrDictionary() == b->getDiscardableAttrDictionary() &&
         OperationEquivalence::isRegionEquivalentTo(&a.getBody(), &b.getBody(),
                                                    OperationEquivalence::IgnoreLocations);
}

void mergeEntries(ModuleOp module, StringRef prefix) {
  llvm::MapVector<func::FuncOp, SmallVector<int64_t>> launchesOf;
  for (auto entry : llvm::make_early_inc_range(module.getOps<func::FuncOp>())) {
    if (auto weight = entry->getAttrOfType<IntegerAttr>(packsAttribute))
      entry.setName(fmt::format("{}_pack_{}", prefix.str(), weight.getInt()));
    auto launches =
        dyn_cast_or_null<DenseI64ArrayAttr>(entry->removeDiscardableAttr(launchesAttribute));
    if (!launches)
      continue;
    auto *same = llvm::find_if(launchesOf,
                               [&](const auto &known) { return haveSameBody(known.first, entry); });
    bool isNew = same == launchesOf.end();
    llvm::append_range(isNew ? launchesOf[entry] : same->second, launches.asArrayRef());
    if (!isNew)
      entry.erase();
  }
  for (auto [number, known] : llvm::enumerate(launchesOf)) {
    known.first.setName(fmt::format("{}_{}", prefix.str(), number));
    known.first->setAttr(launchesAttribute,
                         DenseI64ArrayAttr::get(module.getContext(), known.second));
  }
}

struct MergeEntries : impl::MergeEntriesBase<MergeEntries> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk([&](ModuleOp module) { mergeEntries(module, prefix); });
  }
};

} // namespace
} // namespace kgen::lane
