#include "runtime/sim/xe2/Battlemage.h"

#include "runtime/sim/Driver.h"
#include "runtime/sim/Settings.h"
#include "runtime/sim/xe2/Decode.h"
#include "runtime/sim/xe2/Launch.h"
#include "runtime/sim/xe2/Ocloc.h"

#include <cstring>

namespace kgen::sim::xe2 {
namespace {

MathError wantedMathError() {
  const std::map<std::string, MathError> names{{"", MathError::None},
                                               {"exact", MathError::None},
                                               {"worst", MathError::Worst},
                                               {"low", MathError::Low},
                                               {"high", MathError::High}};
  std::string name = environment("KGEN_SIM_MATH");
  if (!names.contains(name))
    throw Refusal{ZE_RESULT_ERROR_UNINITIALIZED,
                  "KGEN_SIM_MATH is `" + name + "`, and must be `exact`, `worst`, `low` or `high`"};
  return names.at(name);
}

/// The device runs one launch at a time.
struct LaunchState {
  std::mutex running;
  std::unique_ptr<Meter> meter;
};

LaunchState &launchState() {
  static auto *state = new LaunchState;
  return *state;
}

struct MachineProgram : Program {
  void run(std::span<const Argument> arguments, const Grid &grid) const override {
    std::lock_guard lock(launchState().running);
    try {
      execute(
          {description, code, constants, arguments, grid, mathError, launchState().meter.get()});
    } catch (const Fault &fault) {
      throw Refusal{ZE_RESULT_ERROR_DEVICE_LOST, description.signature.name + ": " + fault.text};
    }
  }

  Description description;
  Code code;
  std::span<std::byte> constants;
  MathError mathError = wantedMathError();
};

class MachineModule : public ModuleCode {
public:
  explicit MachineModule(Sections dumped) : sections(std::move(dumped)) {
    try {
      descriptions = describeKernels(sections);
    } catch (const Fault &fault) {
      throw Refusal{ZE_RESULT_ERROR_MODULE_BUILD_FAILURE, fault.text};
    }
    for (const Description &description : descriptions)
      kernels.push_back(description.signature);
    const std::string &data = sections[".data.const"];
    constantStorage.reset(data.size());
    constants = constantStorage.bytes();
    std::ranges::copy(std::as_bytes(std::span(data)), constants.begin());
  }

  std::unique_ptr<Program> prepare(const Signature &kernel) const override {
    auto program = std::make_unique<MachineProgram>();
    program->description = descriptions[&kernel - kernels.data()];
    program->code = decodeListing(sections.at(".text." + kernel.name + ".asm"),
                                  program->description.generalRegisters);
    program->constants = constants;
    return program;
  }

private:
  Sections sections;
  std::vector<Description> descriptions;
  Buffer constantStorage;
  std::span<std::byte> constants;
};

bool isForThisBoard(std::string_view binary) {
  // An ELF note: the sizes of its name and value, its type, and its name.
  constexpr char header[] = "\x08\0\0\0\x04\0\0\0\x06\0\0\0IntelGT";
  std::string note(header, sizeof header);
  note.append(reinterpret_cast<const char *>(&board::ipVersion), sizeof board::ipVersion);
  return binary.find(note) != binary.npos;
}

} // namespace

void requireUsable() {
  wantedMathError();
  requireOcloc();
}

std::unique_ptr<ModuleCode> loadSpirv(std::string_view spirv, const std::string &options) {
  return std::make_unique<MachineModule>(compileAndDisassemble(spirv, options));
}

std::unique_ptr<ModuleCode> loadNative(std::string_view binary) {
  require(isForThisBoard(binary), ZE_RESULT_ERROR_INVALID_NATIVE_BINARY,
          "the native binary is not for Battlemage");
  return std::make_unique<MachineModule>(disassemble(binary));
}

void startCounting() {
  std::lock_guard lock(launchState().running);
  launchState().meter = std::make_unique<Meter>();
}

Counts stopCounting() {
  std::lock_guard lock(launchState().running);
  std::unique_ptr<Meter> meter = std::move(launchState().meter);
  require(meter != nullptr, ZE_RESULT_ERROR_INVALID_ARGUMENT, "counting was not started");
  return meter->counts;
}

} // namespace kgen::sim::xe2
